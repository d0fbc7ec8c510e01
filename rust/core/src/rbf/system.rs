//! The interpolation equations with the tail eliminated, which leaves them positive definite.
//!
//! Let p(x) be the barycentric coordinates of x among the anchors a, and g(x) = φ(a, x) − ½ φ(a, a) p(x). Then
//! K(x, y) = φ(x, y) − p(x)·g(y) − g(x)·p(y) is positive definite on the other nodes.
//! Their weights solve Kλ = f − p·f(a), and a new node appends one row to K.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Col, Mat, MatMut, MatRef, Par};

use super::frame::unit;
use super::kernel::Kernel;
use super::nodes::Nodes;
use super::simplex::Simplex;
use crate::dense::{Cholesky, Extended, as_matrix};
use crate::memory::Vec;
use crate::{Result, Rows, Runtime};

/// Rounding errors grow with the square of the barycentric coordinates. When a new node's exceed those of the fit
/// by this factor, it is time for new anchors.
const MAX_REACH_GROWTH: f64 = 8.0;

#[derive(Clone, Debug)]
pub struct System {
    simplex: Simplex,
    /// The anchors, then the other nodes.
    pub centres: Kernel,
    node_of_centre: Vec<usize>,
    /// Each centre's `unit`.
    units: Vec<f64>,
    /// φ(a, a), with the nugget.
    among_anchors: Mat<f64>,
    /// p(x) and then g(x), for each node that is no anchor.
    border: Vec<f64>,
    factor: Cholesky,
    /// Added to the whole diagonal of φ, so that rounding cannot make the equations indefinite.
    pub nugget: f64,
    /// The largest `reach` that new nodes may have.
    max_reach: f64,
}

/// s(x) = Σ weights φ(x, centre) + x·gradients + constants, with a column for each output.
#[derive(Clone, Debug)]
pub struct Coefficients {
    pub weights: Vec<f64>,
    pub gradients: Mat<f64>,
    pub constants: Vec<f64>,
    /// How far the nuggets move the values at the nodes, as a share of their deviation, in the worst output.
    pub smoothing: f64,
    /// The right-hand side r, and L⁻¹r: new nodes only lengthen them, which spares the next solve a pass over L.
    right: Mat<f64>,
    halfway: Mat<f64>,
}

impl System {
    /// Factors the equations, or gives `None` if they need a larger nugget.
    pub fn new(nodes: &Nodes, simplex: Simplex, nugget: f64, runtime: &Runtime) -> Result<Option<Self>> {
        let (all, corners) = (nodes.points_from(0), simplex.anchors.len());
        let width = all.width();
        let mut order = simplex.anchors.clone();
        order.extend((0..nodes.len()).filter(|node| !simplex.anchors.contains(node)));
        let points = all.take(order.iter().copied());
        let nuggets: Vec<f64> = order.iter().map(|&node| nodes.nuggets[node]).collect();
        let (anchors, others) = points.split_at(corners * width);
        let (anchors, others) = (Rows::new(anchors, width), Rows::new(others, width));

        let barycentric = simplex.barycentric(others);
        let mut system = Self {
            simplex,
            centres: Kernel::new(width),
            node_of_centre: order,
            units: anchors.iter().map(unit).collect(),
            among_anchors: Mat::new(),
            border: Vec::new(),
            factor: Cholesky::default(),
            nugget,
            max_reach: 0.0,
        };
        system.max_reach = MAX_REACH_GROWTH * system.reach(others, barycentric.as_ref()).max(1.0);
        system.centres.extend(anchors);
        let mut among_anchors = Mat::zeros(corners, corners);
        system.centres.fill(anchors, 0..corners, among_anchors.as_mut());
        set_diagonal(among_anchors.as_mut(), &system.diagonal(0, &nuggets[..corners]));
        system.among_anchors = among_anchors;
        let outcome = system.append(others, &nuggets[corners..], barycentric.as_ref(), runtime)?;
        Ok((outcome == Extended::Done).then_some(system))
    }

    /// Takes in the nodes that are new, at O(n²) each. It gives `None`, and changes nothing, if they need other
    /// anchors.
    pub fn extend(&mut self, nodes: &Nodes, runtime: &Runtime) -> Result<Option<Extended>> {
        let (nodes, nuggets) = (nodes.points_from(self.centres.len()), &nodes.nuggets[self.centres.len()..]);
        let barycentric = self.simplex.barycentric(nodes);
        if self.reach(nodes, barycentric.as_ref()) > self.max_reach || !self.simplex.spans(nodes) {
            return Ok(None);
        }
        self.node_of_centre.extend(self.centres.len()..self.centres.len() + nodes.len());
        self.append(nodes, nuggets, barycentric.as_ref(), runtime).map(Some)
    }

    /// The largest barycentric coordinate of the nodes, where it costs digits: a distant node may have large ones.
    fn reach(&self, nodes: Rows, barycentric: MatRef<f64>) -> f64 {
        let shrink: Vec<f64> = nodes.iter().map(|node| unit(node).sqrt().recip()).collect();
        let columns = barycentric.col_iter().zip(&self.units).map(|(column, anchor)| {
            anchor.sqrt() * column.iter().zip(&shrink).map(|(p, shrink)| p.abs() * shrink).fold(0.0, f64::max)
        });
        columns.fold(0.0, f64::max)
    }

    /// The diagonal of φ, for the centres from `first` on that have these nuggets of their own.
    fn diagonal(&self, first: usize, nuggets: &[f64]) -> Vec<f64> {
        let entry = |(centre, own)| self.centres.diagonal(centre) + (self.nugget + own) * self.units[centre];
        (first..).zip(nuggets).map(entry).collect()
    }

    fn append(
        &mut self,
        nodes: Rows,
        nuggets: &[f64],
        barycentric: MatRef<f64>,
        runtime: &Runtime,
    ) -> Result<Extended> {
        let (corners, first) = (self.among_anchors.nrows(), self.factor.len());
        let mut g = Mat::zeros(nodes.len(), corners);
        self.centres.fill(nodes, 0..corners, g.as_mut());
        matmul(&mut g, Accum::Add, barycentric, &self.among_anchors, -0.5, Par::Seq);
        for (p, g) in barycentric.row_iter().zip(g.row_iter()) {
            self.border.extend(p.iter().chain(g.iter()));
        }
        self.centres.extend(nodes);
        self.units.extend(nodes.iter().map(unit));
        let diagonal = self.diagonal(corners + first, nuggets);

        let border = as_matrix(Rows::new(&self.border, 2 * corners));
        let swapped = faer::concat![[g, barycentric]];
        let fill = |rows: Range<usize>, mut out: MatMut<f64>| {
            let new = rows.start - first..rows.end - first;
            let points = &nodes.values()[new.start * nodes.width()..new.end * nodes.width()];
            self.centres.fill(Rows::new(points, nodes.width()), corners..corners + rows.end, out.rb_mut());
            set_diagonal(out.rb_mut().subcols_mut(rows.start, rows.len()), &diagonal[new.clone()]);
            let (left, right) = (swapped.subrows(new.start, new.len()), border.subrows(0, rows.end));
            matmul(out, Accum::Add, left, right.transpose(), -1.0, Par::Seq);
        };
        // Every exact pivot exceeds the nugget, so one far below it is mostly rounding error.
        self.factor.extend(nodes.len(), self.nugget / 2.0, runtime, fill)
    }

    /// Undoes an `extend` that did not end in `Done`.
    pub fn drop_unfactored(&mut self) {
        let corners = self.among_anchors.nrows();
        self.node_of_centre.truncate(corners + self.factor.len());
        self.centres.truncate(corners + self.factor.len());
        self.units.truncate(self.centres.len());
        self.border.truncate(2 * corners * self.factor.len());
    }

    /// The interpolant of `values`, a row for each of the `nodes`, in O(n²) per column. `earlier` is any solution that
    /// this system gave, with as many columns.
    pub fn solve(&self, nodes: &Nodes, values: Rows, earlier: Option<&Coefficients>) -> Coefficients {
        let corners = self.among_anchors.nrows();
        let (p, g) = as_matrix(Rows::new(&self.border, 2 * corners)).split_at_col(corners);
        // A constant is the tail's alone. Taking it out first keeps a large one from rounding into the weights.
        let level = values.row(self.node_of_centre[0]);
        let value = |centre: usize, output| values.row(self.node_of_centre[centre])[output] - level[output];
        let mut solution = Mat::from_fn(values.len(), values.width(), value);
        let (mut at_anchors, mut others) = solution.as_mut().split_at_row_mut(corners);
        matmul(&mut others, Accum::Add, p, &at_anchors, -1.0, Par::Seq);
        let right = others.to_owned();
        let known = earlier.map_or(right.subrows(0, 0), |earlier| {
            let unchanged =
                earlier.right.row_iter().zip(right.row_iter()).take_while(|(old, new)| old == new);
            earlier.halfway.subrows(0, unchanged.count())
        });
        self.factor.resume_solve_lower(known, others.rb_mut());
        let halfway = others.to_owned();
        self.factor.solve_upper(others.rb_mut());

        // The anchors' weights −pᵀλ make all weights orthogonal to the tail, which takes up the rest at the anchors.
        let anchor_weights = -(p.transpose() * &others);
        matmul(&mut at_anchors, Accum::Add, g.transpose(), &others, -1.0, Par::Seq);
        matmul(&mut at_anchors, Accum::Add, &self.among_anchors, &anchor_weights, -0.5, Par::Seq);
        let (mut constants, gradients) = self.simplex.linear_through(at_anchors.as_ref());
        constants.iter_mut().zip(level).for_each(|(constant, level)| *constant += level);
        at_anchors.copy_from(anchor_weights);

        let nugget =
            |centre: usize| (self.nugget + nodes.nuggets[self.node_of_centre[centre]]) * self.units[centre];
        let smoothing_of = |output| {
            let moves = Col::from_fn(values.len(), |centre| nugget(centre) * solution[(centre, output)]);
            let mean = values.iter().map(|row| row[output]).sum::<f64>() / values.len() as f64;
            moves.norm_l2() / Col::from_fn(values.len(), |node| values.row(node)[output] - mean).norm_l2()
        };
        // Constant values give NaN, which `max` passes over.
        let smoothing = (0..values.width()).map(smoothing_of).fold(0.0, f64::max);

        let mut weights = Vec::zeros(values.values().len());
        MatMut::from_row_major_slice_mut(&mut weights, values.len(), values.width()).copy_from(solution);
        Coefficients { weights, gradients, constants, smoothing, right, halfway }
    }
}

fn set_diagonal(square: MatMut<f64>, entries: &[f64]) {
    square.diagonal_mut().column_vector_mut().copy_from(faer::ColRef::from_slice(entries));
}
