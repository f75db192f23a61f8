use std::path::Path;

use triptime_results::Folder;

use crate::failure::Failure;
use crate::process::print;

pub(crate) fn compare(dirs: [&Path; 2]) -> Result<(), Failure> {
    let open = |dir| Folder::open(dir).map(|(_, run)| run).map_err(Failure::input);
    let runs = [&open(dirs[0])?, &open(dirs[1])?];
    let [first, second] = dirs.map(Path::display);
    print(&format!("A: {first}\nB: {second}\n"));
    print(&triptime_report::comparison(runs));
    Ok(())
}
