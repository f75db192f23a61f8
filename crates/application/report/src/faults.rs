//! What a test's faults cost each cell.

use triptime_judge::fault_name;
use triptime_results::{Cell, Fault};

use crate::grid::{Entry, Table};
use crate::view::TestView;
use crate::words;

const RECOVERY: &str = "A recovery runs from the fault's end until messages are verified again, and includes the wait for the next message. If faults overlap, their losses count for the later one.";
const BACKLOG: &str = "A backlog runs from the link's return until the buffered messages have arrived. The client connects at once, so add your own client's wait.";

impl TestView<'_> {
    /// A row for each fault in each cell that was measured.
    pub(crate) fn fault_table(&self) -> (Table, Vec<String>) {
        let measured = self.cells.iter().filter(|cell| cell.ledger.scheduled > 0);
        let all = measured.flat_map(|&cell| cell.faults.iter().map(move |fault| (cell, fault)));
        let is_buffered = all.clone().any(|(_, fault)| fault.is_buffered);
        let rows = all.map(|(cell, fault)| self.fault_row(cell, fault, is_buffered)).collect();
        let [of_loss, last] = if is_buffered {
            ["lost by overflow", "longest backlog"]
        } else {
            ["without key", "not recovered"]
        };
        let header = [
            words::ROW_HEADING,
            "fault",
            "times",
            "lost",
            of_loss,
            "mean recovery",
            "longest recovery",
            last,
        ];
        // Without repeats, the mean is the longest. A column of zeros says nothing either.
        let faults = || self.cells.iter().flat_map(|cell| &cell.faults);
        let left_out = [
            (faults().all(|fault| fault.times == 1), "times"),
            (faults().all(|fault| fault.times <= 1), "mean recovery"),
            (faults().all(|fault| fault.unrecovered == 0), "not recovered"),
        ];
        let left_out = Vec::from_iter(
            left_out.into_iter().filter_map(|(is_idle, name)| is_idle.then_some(name)),
        );
        let mut legends = vec![RECOVERY.to_owned()];
        legends.extend(is_buffered.then(|| BACKLOG.into()));
        (Table::new(header, rows).without(&left_out), legends)
    }

    /// `is_buffered` says which columns the table has.
    fn fault_row(&self, cell: &Cell, fault: &Fault, is_buffered: bool) -> Vec<Entry> {
        let recovery = fault.recovery.as_ref();
        let backlog = fault.backlog.as_ref().filter(|backlog| backlog.count == fault.times);
        vec![
            self.heading(cell),
            Entry::text(format!("{}, at {:#}", fault_name(&fault.planned), fault.planned.at_ns)),
            Entry::figure(&fault.times),
            Entry::figure(&fault.missed),
            Entry::figure(if is_buffered { &fault.overflowed } else { &fault.for_want_of_key }),
            Entry::time(recovery.map(|recovery| recovery.mean_ns)),
            Entry::time(recovery.map(|recovery| recovery.max_ns)),
            match is_buffered {
                true => Entry::time(backlog.map(|backlog| backlog.max_ns)),
                false => Entry::figure(&fault.unrecovered),
            },
        ]
    }
}
