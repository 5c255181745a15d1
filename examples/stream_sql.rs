//! Streams the rows of a query, and gives up if the next ones take too long.
//!
//! ```sh
//! cargo run --no-default-features --features query --example stream_sql -- \
//!     "SELECT run, count(*) AS ops FROM ops GROUP BY run" samples/recorded/logs
//! ```

use std::error::Error;
use std::time::Duration;

use steplake::arrow::util::display::array_value_to_string;
use steplake::{Control, Inputs, NextBatch, QueryOptions, ReadOptions, Session};

const PATIENCE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [sql, source] = &arguments[..] else {
        return Err("usage: stream_sql SQL SOURCE".into());
    };
    let inputs = Inputs::open([source], &ReadOptions::default())?;
    let session = Session::new(inputs, &QueryOptions::default())?;

    let mut answer = match session.sql(sql, &Control::new()) {
        Ok(answer) => answer,
        Err(steplake::Error::UnknownTable { known, .. }) => {
            return Err(format!("the tables are {}", known.join(", ")).into());
        }
        Err(other) => return Err(other.into()),
    };
    loop {
        let batch = match answer.next_within(PATIENCE)? {
            NextBatch::Ready(batch) => batch,
            // Dropping the answer stops the query.
            NextBatch::TimedOut => return Err("the query is too slow".into()),
            _ => return Ok(()),
        };
        for row in 0..batch.num_rows() {
            let mut cells = Vec::new();
            for column in batch.columns() {
                cells.push(array_value_to_string(column, row)?);
            }
            // `{:?}` escapes any control characters that a profile's names hold.
            println!("{cells:?}");
        }
    }
}
