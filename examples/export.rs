//! Exports profiles to a dataset, and shows progress from another thread. It needs no feature.
//!
//! ```sh
//! cargo run --no-default-features --example export -- samples/recorded/logs lake
//! ```

use std::error::Error;
use std::thread;
use std::time::Duration;

use steplake::{Control, ExportOptions, Inputs, ReadOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [source, destination] = &arguments[..] else {
        return Err("usage: export SOURCE DESTINATION".into());
    };
    let inputs = Inputs::open([source], &ReadOptions::default())?;

    // `control.cancel()` would stop the export, and leave the dataset sound.
    let control = Control::new();
    let outcome = thread::scope(|scope| {
        let export =
            scope.spawn(|| inputs.export_with(destination, &ExportOptions::default(), &control));
        while !export.is_finished() {
            thread::sleep(Duration::from_millis(200));
            let progress = control.progress();
            eprintln!("{} of {} bytes", progress.done_bytes, progress.total_bytes);
        }
        export.join().expect("the export does not panic")
    })?;

    // Damage in one file is no error: the rest is exported, and the outcome says what was lost.
    for diagnostic in &outcome.diagnostics {
        eprintln!("{}: {diagnostic}", diagnostic.severity.name());
    }
    println!("wrote {} rows to {destination}", outcome.rows_written);
    Ok(())
}
