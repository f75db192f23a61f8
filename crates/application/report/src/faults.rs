//! What a test's faults cost each cell.

use triptime_judge::fault_name;
use triptime_results::{Cell, Fault};

use crate::grid::{Entry, Table};
use crate::view::TestView;

impl TestView<'_> {
    /// A row for each fault in each cell that was measured.
    pub(crate) fn fault_table(&self) -> (Table, Vec<String>) {
        let measured = self.cells.iter().filter(|cell| cell.ledger.scheduled > 0);
        let all = measured.flat_map(|&cell| cell.faults.iter().map(move |fault| (cell, fault)));
        let header = [
            "cell",
            "fault",
            "times",
            "lost",
            "without key",
            "mean recovery",
            "longest",
            "not recovered",
        ];
        let legend = "A recovery runs from the fault's end until messages are verified again, and includes the wait for the next message.";
        (
            Table::new(header, all.map(|(cell, fault)| self.fault_row(cell, fault)).collect()),
            vec![legend.into()],
        )
    }

    fn fault_row(&self, cell: &Cell, fault: &Fault) -> Vec<Entry> {
        let recovery = fault.recovery.as_ref();
        vec![
            self.heading(cell),
            Entry::text(format!("{}, at {:#}", fault_name(&fault.planned), fault.planned.at_ns)),
            Entry::figure(&fault.times),
            Entry::figure(&fault.missed),
            Entry::figure(&fault.for_want_of_key),
            Entry::time(recovery.map(|recovery| recovery.mean_ns)),
            Entry::time(recovery.map(|recovery| recovery.max_ns)),
            Entry::figure(&fault.unrecovered),
        ]
    }
}
