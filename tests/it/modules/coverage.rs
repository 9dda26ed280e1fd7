//! The commands that never fire.

use spin_dsl::prelude::*;

#[test]
fn a_command_that_never_fires_is_unreached() {
    let watcher = module! { input n: 0..=9; transition { n <= 5 => {} n == 7 => {} else => {} } };
    let model = Model::from_modules([super::counter(), watcher.named("watcher")]);
    for engine in [Engine::Explicit, Engine::Diagram] {
        let report = model.checker().engine(engine).run();
        let unreached = Vec::from_iter(report.unreached().unwrap().iter().map(|it| (&*it.proctype, &*it.text)));
        assert_eq!(unreached, [("watcher", "n == 7"), ("watcher", "else")]);
        assert_eq!(model.checker().engine(engine).max_depth(2).run().unreached(), None);
        Model::from_modules([super::counter()]).checker().engine(engine).run().assert_all_reached();
    }
}
