//! Ground options and report formatting shared by `check` and `clean`.

use gambol::{CheckOptions, Length, QualitySummary};

/// The expected ground plane.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct GroundArgs {
    /// Floor height [default: 0]
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true)]
    floor: Option<Length>,
    /// Assume flat ground without steps or slopes, so that a stance above the floor is a fault
    #[arg(long)]
    flat: bool,
}

impl GroundArgs {
    pub fn build_check_options(&self) -> CheckOptions {
        CheckOptions { floor: self.floor, is_flat: self.flat }
    }
}

/// Returns each metric's name and formatted value.
pub fn format_metrics(QualitySummary { metrics, .. }: &QualitySummary) -> [(&'static str, String); 4] {
    [
        ("foot slide", format!("{:.1} cm/s", metrics.slide * 100.0)),
        ("below the floor", format!("{:.1} cm", metrics.penetration * 100.0)),
        ("above the floor", format!("{:.1} cm", metrics.floating * 100.0)),
        ("jitter", format!("{:.1} mm", metrics.jitter * 1000.0)),
    ]
}

/// Formats rows of cells as aligned columns.
pub fn format_table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let column_width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(column_width).collect();
    let format_row = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("  {cell:width$}")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(format_row).collect()
}
