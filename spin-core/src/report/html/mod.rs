//! The report as one web page that needs no server and no network.
//!
//! The page is the same for every report, apart from one island of JSON. Its script builds all that is seen from that,
//! out of text nodes, so nothing from the model is ever parsed as markup.

mod data;
mod folds;
mod series;
mod trace;

use std::io;
use std::path::Path;

use super::Report;

/// The script's modules, each after those that it imports.
const MODULES: [&str; 10] = [
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/folds.js"),
    include_str!("page/history.js"),
    include_str!("page/sequence.js"),
    include_str!("page/source.js"),
    include_str!("page/stepper.js"),
    include_str!("page/variables.js"),
    include_str!("page/waves.js"),
    include_str!("page/main.js"),
];

const STYLES: [&str; 3] =
    [include_str!("page/frame.css"), include_str!("page/charts.css"), include_str!("page/code.css")];

impl Report {
    /// Writes a self-contained web page with the verdicts, the source, and a stepper for each trace.
    ///
    /// It needs the feature `html`.
    ///
    /// ```no_run
    /// # let report = spin_core::Report::default();
    /// report.write_html("target/report.html")?;
    /// report.assert_holds();
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_html(&self, path: impl AsRef<Path>) -> io::Result<()> {
        std::fs::write(path, self.to_html())
    }

    /// The page that [`Self::write_html`] writes.
    pub fn to_html(&self) -> String {
        // One file can hold only one module, so they are joined into one, where they have no need of imports.
        let lines = MODULES.iter().flat_map(|module| module.lines()).filter(|line| !line.starts_with("import "));
        format!(
            include_str!("page/page.html"),
            style = STYLES.concat(),
            // Only `<` can end a script element or change how it is read, and in JSON it occurs only in strings.
            data = data::report(self).to_string().replace('<', "\\u003c"),
            script = lines.collect::<Vec<_>>().join("\n"),
        )
    }
}
