//! Charts as inline SVG. They hold no text from a suite: a series has a number, which a table explains.

use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const SIZE: (u32, u32) = (440, 290);
/// As many as `report.css` has.
const COLOURS: usize = 6;
/// Each as its dash and its gap, so that lines differ without colour.
const DASHES: [(u32, u32); 3] = [(10_000, 0), (9, 5), (3, 4)];
/// Labels nearer than this share of the chart would overlap.
const NEAR: f64 = 0.05;

type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// From 0 to 1. A scripted model's results are counts, never rates.
pub(super) struct Axis {
    title: String,
    ticks: Vec<(f64, String)>,
}

pub(super) struct Dot {
    pub x: f64,
    pub x_range: (f64, f64),
    pub y: f64,
    pub y_range: (f64, f64),
}

pub(super) struct Line {
    pub series: usize,
    /// At each budget, a share and its band.
    pub points: Vec<(f64, (f64, f64))>,
}

impl Axis {
    pub fn new(title: &str, of: usize, in_percent: bool) -> Self {
        let (full, unit) = if in_percent { (100, "%") } else { (of.max(1), "") };
        let step = full.div_ceil(4);
        let ticks = (0..full).step_by(step).filter(|tick| (full - tick) * 2 >= step).chain([full]);
        Self {
            title: format!("{title}, of {of}"),
            ticks: ticks.map(|tick| (tick as f64 / full as f64, format!("{tick}{unit}"))).collect(),
        }
    }
}

pub(super) fn scatter(dots: &[Dot], x: Axis, y: Axis) -> String {
    draw(x, y, |chart| {
        for (series, Dot { x, x_range, y, y_range }) in dots.iter().enumerate() {
            let bars = [[(x_range.0, *y), (x_range.1, *y)], [(*x, y_range.0), (*x, y_range.1)]];
            chart.draw_series(
                bars.map(|bar| PathElement::new(bar, colour(series).mix(0.6).stroke_width(2))),
            )?;
            chart.draw_series([Circle::new((*x, *y), 5, colour(series).filled())])?;
        }
        label(chart, dots.iter().map(|dot| (dot.x, dot.y)).enumerate())
    })
}

/// Budgets are on a logarithmic scale.
pub(super) fn curves(budgets: &[u64], lines: &[Line], y: Axis) -> String {
    let largest = budgets.last().map_or(1.0, |last| (*last as f64).max(2.0));
    let places: Vec<_> =
        budgets.iter().map(|budget| (*budget as f64).ln() / largest.ln()).collect();
    let ticks = places
        .iter()
        .zip(budgets)
        .filter(|(place, _)| **place >= 1.0 || **place < 1.0 - 2.0 * NEAR);
    let x = Axis {
        title: "turns for each goal".into(),
        ticks: ticks.map(|(place, budget)| (*place, budget.to_string())).collect(),
    };
    draw(x, y, |chart| {
        for Line { series, points } in lines {
            let along = places.iter().copied().zip(points);
            let colour = colour(*series);
            let lower = along.clone().map(|(x, (_, band))| (x, band.0));
            let upper = along.clone().map(|(x, (_, band))| (x, band.1));
            chart.draw_series([Polygon::new(
                Vec::from_iter(lower.chain(upper.rev())),
                colour.mix(0.13),
            )])?;
            let middle = along.map(|(x, (y, _))| (x, *y));
            let (dash, gap) = DASHES[series % DASHES.len()];
            chart.draw_series(DashedLineSeries::new(
                Vec::from_iter(middle.clone()),
                dash,
                gap,
                colour.stroke_width(2),
            ))?;
            chart.draw_series(middle.map(|point| Circle::new(point, 3, colour.filled())))?;
        }
        label(
            chart,
            lines
                .iter()
                .filter_map(|line| Some((line.series, (*places.last()?, line.points.last()?.0)))),
        )
    })
}

fn draw(x: Axis, y: Axis, content: impl FnOnce(&mut Chart<'_, '_>) -> Drawn) -> String {
    let mut svg = String::new();
    let paint = |area: DrawingArea<SVGBackend<'_>, _>| -> Drawn {
        let mut chart = ChartBuilder::on(&area)
            .margin_top(22)
            .margin_right(46)
            .margin_bottom(50)
            .margin_left(66)
            .build_cartesian_2d(0.0..1.0, 0.0..1.0)?;
        for (axis, is_upright) in [(&x, false), (&y, true)] {
            for (place, text) in &axis.ticks {
                let (ends, offset, anchor) = match is_upright {
                    true => ([(0.0, *place), (1.0, *place)], (-10, 0), HPos::Right),
                    false => ([(*place, 0.0), (*place, 1.0)], (0, 16), HPos::Center),
                };
                chart.draw_series([PathElement::new(ends, BLACK.mix(0.16))])?;
                chart.draw_series([
                    EmptyElement::at(ends[0]) + Text::new(text.clone(), offset, font(anchor))
                ])?;
            }
        }
        let width = SIZE.0 as i32;
        let height = SIZE.1 as i32;
        area.draw_text(&x.title, &font(HPos::Center), (width / 2 + 10, height - 10))?;
        area.draw_text(
            &y.title,
            &font(HPos::Center).transform(FontTransform::Rotate270),
            (10, height / 2 - 14),
        )?;
        content(&mut chart)?;
        area.present()
    };
    paint(SVGBackend::with_string(&mut svg, SIZE).into_drawing_area())
        .expect("drawing into a string cannot fail");
    // The page's style sheet chooses the colours, for light, dark and print.
    let themed = svg
        .replace("\"#000000\"", "\"currentColor\"")
        .replace(r#" xmlns="http://www.w3.org/2000/svg""#, "");
    (1..=COLOURS).fold(themed, |svg, number| {
        svg.replace(&format!("\"#00000{number}\""), &format!("\"var(--series-{number})\""))
    })
}

/// Series that end up in one place share a label.
fn label(chart: &mut Chart<'_, '_>, places: impl Iterator<Item = (usize, (f64, f64))>) -> Drawn {
    let mut labels: Vec<((f64, f64), String)> = Vec::new();
    for (series, (x, y)) in places {
        match labels
            .iter_mut()
            .find(|(near, _)| (near.0 - x).abs() < NEAR && (near.1 - y).abs() < NEAR)
        {
            Some((_, text)) => *text += &format!(",{}", series + 1),
            None => labels.push(((x, y), (series + 1).to_string())),
        }
    }
    chart
        .draw_series(labels.into_iter().map(|(place, text)| {
            EmptyElement::at(place) + Text::new(text, (7, -11), font(HPos::Left))
        }))
        .map(drop)
}

fn font(anchor: HPos) -> TextStyle<'static> {
    TextStyle::from(("sans-serif", 16).into_font()).pos(Pos::new(anchor, VPos::Center))
}

/// A stand-in, which `draw` replaces.
fn colour(series: usize) -> RGBColor {
    RGBColor(0, 0, (series % COLOURS + 1) as u8)
}
