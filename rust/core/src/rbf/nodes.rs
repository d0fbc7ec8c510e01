//! The distinct points among the rows: a row that repeats an earlier one, or nearly, joins its node.

use super::MAX_POINTS;
use super::frame::{size, skew_direction};
use crate::dense::{dot, squared_distance};
use crate::memory::Vec;
use crate::{Error, Result, Rows, Runtime};

/// About 1.2e-7 of a point's size, as all radii here. The equations of two closer points differ by little more than rounding.
const MERGE_RADIUS: f64 = 1.0 / (1 << 23) as f64;
/// A node with two earlier ones this close is crowded: its pivot, about the distance cubed, nears rounding.
const CROWD_RADIUS: f64 = 1.0 / (1 << 14) as f64;
/// A crowded node is smoothed by this much, which keeps a cluster's rounding errors from the rest of the model.
const CROWD_NUGGET: f64 = 1e-11;
const ROWS_PER_CHECK: usize = 256;

#[derive(Clone, Debug)]
pub struct Nodes {
    points: Vec<f64>,
    /// What each node adds to its entry on the diagonal of φ, in its own `unit`.
    pub nuggets: Vec<f64>,
    direction: Vec<f64>,
    /// The nodes by position along `direction`: those near a point are among its neighbours here.
    sorted: Vec<(f64, usize)>,
    node_of_row: Vec<usize>,
}

impl Nodes {
    pub fn new(width: usize) -> Self {
        Self {
            points: Vec::new(),
            nuggets: Vec::new(),
            direction: skew_direction(width),
            sorted: Vec::new(),
            node_of_row: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.sorted.len()
    }

    pub fn rows(&self) -> usize {
        self.node_of_row.len()
    }

    /// The nodes from `first` on.
    pub fn points_from(&self, first: usize) -> Rows<'_> {
        Rows::new(&self.points[first * self.direction.len()..], self.direction.len())
    }

    pub fn extend(&mut self, rows: Rows, runtime: &Runtime) -> Result<()> {
        for (index, row) in rows.iter().enumerate() {
            if index % ROWS_PER_CHECK == 0 {
                runtime.check()?;
            }
            let node = self.find_or_insert(row);
            self.node_of_row.push(node);
            if self.len() > MAX_POINTS {
                return Err(Error::TooLarge(format!(
                    "x has more than {MAX_POINTS} distinct points, the most that an RBF factors; fit a subset, \
                     or use local fits such as scipy.interpolate.RBFInterpolator(x, y, neighbors=100)"
                )));
            }
        }
        Ok(())
    }

    fn find_or_insert(&mut self, point: &[f64]) -> usize {
        let (key, size) = (dot(point, &self.direction), size(point));
        if let Some(node) = self.within(MERGE_RADIUS * size, point, key).min() {
            return node;
        }
        let (node, is_crowded) = (self.len(), self.within(CROWD_RADIUS * size, point, key).nth(1).is_some());
        self.sorted.insert(self.sorted.partition_point(|&(other, _)| other < key), (key, node));
        self.points.extend_from_slice(point);
        self.nuggets.push(if is_crowded { CROWD_NUGGET } else { 0.0 });
        node
    }

    fn within(&self, radius: f64, point: &[f64], key: f64) -> impl Iterator<Item = usize> {
        let start = self.sorted.partition_point(|&(other, _)| other < key - radius);
        let neighbours = self.sorted[start..].iter().take_while(move |&&(other, _)| other <= key + radius);
        let is_near =
            move |&node: &usize| squared_distance(self.points_from(0).row(node), point) <= radius * radius;
        neighbours.map(|&(_, node)| node).filter(is_near)
    }

    /// Returns to an earlier state, which had so many rows and nodes.
    pub fn truncate(&mut self, rows: usize, nodes: usize) {
        self.node_of_row.truncate(rows);
        self.points.truncate(nodes * self.direction.len());
        self.nuggets.truncate(nodes);
        self.sorted.retain(|&(_, node)| node < nodes);
    }

    /// The mean of `y` over the rows of each node.
    pub fn means(&self, y: Rows) -> Vec<f64> {
        let mut means = Vec::zeros(self.len() * y.width());
        let mut counts = Vec::<f64>::zeros(self.len());
        for (&node, row) in self.node_of_row.iter().zip(y.iter()) {
            counts[node] += 1.0;
            for (mean, value) in means[node * y.width()..].iter_mut().zip(row) {
                *mean += (value - *mean) / counts[node];
            }
        }
        means
    }
}
