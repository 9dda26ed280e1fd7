//! How much memory the machine and the process's control groups have left.

use std::path::Path;

/// The most that is left to the rest of the machine. Under a small limit it is a twentieth of that.
const RESERVE: u64 = 512 << 20;

/// The bytes that the process may take now, in one piece.
///
/// cargo-nextest runs a process for each test. They all see the same free memory, and may all take it at once.
pub(super) fn available() -> usize {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let machine = Some((system.total_memory(), system.available_memory())).filter(|&(total, _)| total > 0);
    let membership = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = machine.into_iter().chain(control_groups(&membership, Path::new("/sys/fs/cgroup")));
    let free = limits.map(|(total, free)| free.saturating_sub(RESERVE.min(total / 20))).min().unwrap_or(u64::MAX);
    usize::try_from(free).unwrap_or(usize::MAX) / peers()
}

fn peers() -> usize {
    let threads = || std::env::var("NEXTEST_TEST_THREADS").ok()?.parse().ok();
    let peers = std::env::var_os("NEXTEST").map(|_| threads().unwrap_or(*crate::threads::CORES));
    peers.unwrap_or(1).max(1)
}

/// The limit and the free bytes of each control group that the process is in, given the text of `/proc/self/cgroup`.
///
/// systemd and Slurm set limits on groups below the root, which sysinfo does not read.
fn control_groups(membership: &str, mount: &Path) -> Vec<(u64, u64)> {
    let hierarchies = membership.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((mount.to_owned(), group, "memory.max", "anon")),
        [_, controllers, group] if controllers.split(',').any(|it| it == "memory") => {
            Some((mount.join(controllers), group, "memory.limit_in_bytes", "total_rss"))
        }
        _ => None,
    });
    let groups = hierarchies.flat_map(|(root, group, limit, resident)| {
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(move |group| {
            let read = |file| std::fs::read_to_string(root.join(group).join(file)).ok();
            let limit: u64 = read(limit)?.trim().parse().ok()?;
            // The page cache can be reclaimed, so only resident memory counts as taken.
            let counter = |line: &str| line.strip_prefix(resident)?.strip_prefix(' ')?.parse().ok();
            let taken = read("memory.stat").and_then(|counters| counters.lines().find_map(counter));
            Some((limit, limit.saturating_sub(taken.unwrap_or(0))))
        })
    });
    groups.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(membership: &str, files: &[(&str, &str)], expected: &[(u64, u64)]) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(control_groups(membership, mount.path()), expected);
    }

    #[test]
    fn a_limit_on_any_enclosing_group_counts() {
        let files = [
            ("job/step/memory.max", "max\n"),
            ("job/memory.max", "1000\n"),
            ("job/memory.stat", "anon_thp 7\nanon 300\nfile 600\n"),
            ("other/memory.max", "5\n"),
        ];
        check("0::/job/step\n", &files, &[(1000, 700)]);
    }

    #[test]
    fn the_first_version_of_control_groups_is_read() {
        let files =
            [("memory/job/memory.limit_in_bytes", "1000\n"), ("memory/job/memory.stat", "rss 1\ntotal_rss 400\n")];
        check("5:cpu,cpuacct:/job\n4:memory:/job\n", &files, &[(1000, 600)]);
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_root() {
        check("0::/docker/abc\n", &[("memory.max", "1000\n")], &[(1000, 1000)]);
    }
}
