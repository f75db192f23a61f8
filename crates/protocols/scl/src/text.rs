//! A file's text, in whichever encoding, with the number of the line that has been reached.

use std::io::{self, BufRead, ErrorKind, Read, Take};

use quick_xml::encoding::DecodingReader;

pub(crate) struct Text<R> {
    pub(crate) decoder: DecodingReader<Take<R>>,
    lines: Lines,
}

/// Counts line ends, which are LF, CR, or both.
struct Lines {
    current: u32,
    is_after_return: bool,
}

impl Lines {
    fn pass(&mut self, text: &[u8]) {
        for place in memchr::memchr2_iter(b'\r', b'\n', text) {
            let is_after_return =
                place.checked_sub(1).map_or(self.is_after_return, |before| text[before] == b'\r');
            self.current += u32::from(text[place] == b'\r' || !is_after_return);
        }
        self.is_after_return = text.last().map_or(self.is_after_return, |&last| last == b'\r');
    }
}

impl<R: BufRead> Text<R> {
    pub(crate) fn new(source: R) -> Self {
        let lines = Lines { current: 1, is_after_return: false };
        Self { decoder: DecodingReader::new(source.take(u64::MAX)), lines }
    }

    pub(crate) fn line(&self) -> u32 {
        self.lines.current
    }

    /// The decoder reports a fault before it gives the good text that comes first. This passes
    /// that text, so that the line is the fault's own.
    fn reach_bad_character(&mut self) -> io::Error {
        self.decoder.get_mut().set_limit(0);
        self.lines.pass(self.decoder.fill_buf().unwrap_or_default());
        let encoding = self.decoder.encoding().name();
        io::Error::other(format!(
            "it has a character that is not {encoding}; name the file's real encoding in its first line, such as encoding=\"windows-1252\" or encoding=\"GB2312\""
        ))
    }
}

impl<R: BufRead> BufRead for Text<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.decoder.fill_buf() {
            Ok(_) => self.decoder.fill_buf(),
            Err(why) if why.kind() == ErrorKind::InvalidData => Err(self.reach_bad_character()),
            Err(why) => Err(why),
        }
    }

    fn consume(&mut self, count: usize) {
        if count > 0
            && let Ok(text) = self.decoder.fill_buf()
        {
            self.lines.pass(&text[..count]);
        }
        self.decoder.consume(count);
    }
}

impl<R: BufRead> Read for Text<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

/// Whether a file that begins with these octets may be XML, in any encoding.
pub fn is_xml(start: &[u8]) -> bool {
    let is_mark_or_space =
        |octet: &&u8| b"\xef\xbb\xbf\xff\xfe\0".contains(octet) || octet.is_ascii_whitespace();
    start.iter().find(|octet| !is_mark_or_space(octet)).is_none_or(|&first| first == b'<')
}
