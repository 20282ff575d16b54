use tilescope_sampler::model::Engine::Renderer;
use tilescope_testkit::Tree;

use crate::rig::{Rig, assert_mentions, loads};

#[test]
fn other_processes_rasterisers_are_measured_while_they_live() {
    let tree = Tree::new();
    let render = |pid: u32, name: &str, cpu_ms: u64| {
        for index in 0..2 {
            let thread = format!("proc/{pid}/task/{}", pid + 1 + index);
            tree.write(format!("{thread}/comm"), format!("{name}-{index}\n"));
            tree.write(format!("{thread}/schedstat"), format!("{cpu_ms}000000 0 0\n"));
        }
    };
    let processes = [(10, "llvmpipe", 400), (20, "llvmpipe", 100), (30, "worker", 900)];
    processes.iter().for_each(|(pid, name, _)| render(*pid, name, 0));
    let mut rig = Rig::new(&tree, &["llvmpipe"]);
    processes.iter().for_each(|(pid, name, cpu_ms)| render(*pid, name, *cpu_ms));
    let device = &rig.second()[0];
    assert_eq!(loads(device, Renderer), [(10, Some(40.0)), (20, Some(10.0))]);
    assert_eq!(device.load_pct.get(Renderer), Some(50.0));
    assert_mentions(&device.processes[0].absent["load_pct.tiler"], "only the app can time");

    std::fs::remove_dir_all(tree.path().join("proc/10")).unwrap();
    assert_eq!(loads(&rig.second()[0], Renderer), [(20, Some(0.0))]);
}
