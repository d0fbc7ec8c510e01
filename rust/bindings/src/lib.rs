//! `paretune._core`: each submodule converts its arguments, calls the core and converts the result.

mod archive;
mod arrays;
mod call;
mod cma;
mod evolution;
mod fitness;
mod gp;
mod hypervolume;
mod indicators;
mod lbfgs;
mod metrics;
mod pareto;
mod rbf;
mod space;
mod stacks;
mod table;
mod threads;

use paretune_core::memory;
use pyo3::prelude::*;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

const SUBMODULES: &[(&str, Register)] = &[
    ("archive", archive::register),
    ("cma", cma::register),
    ("evolution", evolution::register),
    ("fitness", fitness::register),
    ("gp", gp::register),
    ("hypervolume", hypervolume::register),
    ("indicators", indicators::register),
    ("lbfgs", lbfgs::register),
    ("metrics", metrics::register),
    ("pareto", pareto::register),
    ("rbf", rbf::register),
    ("space", space::register),
    ("stacks", stacks::register),
    ("table", table::register),
    ("threads", threads::register),
];

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    memory::initialize();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    let imported = module.py().import("sys")?.getattr("modules")?;
    for (name, register) in SUBMODULES {
        let path = format!("paretune._core.{name}");
        let submodule = PyModule::new(module.py(), &path)?;
        register(&submodule)?;
        module.setattr(name, &submodule)?;
        // `import` and `pickle` find a native submodule only here.
        imported.set_item(path, submodule)?;
    }
    Ok(())
}
