//! Exits, deadlines, output and limits.

use std::fs::File;
use std::time::Duration;

use praxis_sandbox::{Choice, Command, Error, Exit};

use crate::{Scene, under_both};

/// Leaves a process in a session of its own, whose parent has exited, holding a lock for as long as it lives.
const DAEMON: &str = "(setsid flock lock sh -c 'touch started; sleep 600' >/dev/null 2>&1 &); \
                      until [ -e started ]; do sleep 0.01; done";

fn daemon_is_dead(scene: &Scene) -> bool {
    scene.path("started").exists() && File::open(scene.path("lock")).unwrap().try_lock().is_ok()
}

#[test]
fn codes_and_signals_are_reported() {
    under_both(|scene| {
        assert_eq!(scene.sh("exit 3").exit, Exit::Code(3));
        assert_eq!(scene.sh("kill -TERM $$").exit, Exit::Signal(15));
    });
}

#[test]
fn a_missing_program_is_an_error() {
    under_both(|scene| {
        for argv in [vec!["no-such-program"], vec!["./missing"], vec![""], vec![]] {
            let result = scene.sandbox.run(&scene.policy, &Command::new(argv, scene.path("")), &mut |_| {});
            assert!(matches!(result, Err(Error::NotFound(_))), "{result:?}");
        }
    });
}

#[test]
fn a_file_that_cannot_be_run_is_an_error_that_names_it() {
    under_both(|scene| {
        scene.write("notes", "");
        let result =
            scene.sandbox.run(&scene.policy, &Command::new(["./notes"], scene.path("")), &mut |_| {});
        assert!(result.unwrap_err().to_string().contains("./notes: Permission denied"));
    });
}

#[test]
fn a_daemon_dies_when_the_command_exits() {
    for backend in [Choice::Bubblewrap, Choice::Landlock, Choice::None] {
        let scene = Scene::new(backend);
        scene.ok(DAEMON);
        assert!(daemon_is_dead(&scene));
    }
}

#[test]
fn the_deadline_kills_the_whole_tree_and_keeps_the_output() {
    under_both(|scene| {
        let mut command =
            scene.command(&format!("trap '' TERM; {DAEMON}; echo waiting; exec >&- 2>&-; sleep 600"));
        command.timeout = Duration::from_secs(2);
        let outcome = scene.run(&command);
        assert_eq!((outcome.exit, outcome.output.as_str()), (Exit::TimedOut, "waiting\n"));
        assert!(daemon_is_dead(scene));
    });
}

#[test]
fn a_flood_of_output_still_meets_its_deadline() {
    under_both(|scene| {
        let command =
            Command { timeout: Duration::from_millis(200), max_output: 100, ..scene.command("yes") };
        let outcome = scene.run(&command);
        assert!(outcome.exit == Exit::TimedOut && outcome.output.len() < 150);
    });
}

#[test]
fn output_is_streamed_whole_and_kept_by_its_ends() {
    under_both(|scene| {
        let command = Command { max_output: 1000, ..scene.command("cat; seq 100000; echo last >&2") };
        let mut streamed = 0;
        let outcome =
            scene.sandbox.run(&scene.policy, &command, &mut |bytes| streamed += bytes.len()).unwrap();
        assert_eq!(streamed, 588_900);
        assert!(outcome.output.starts_with("1\n2\n") && outcome.output.ends_with("100000\nlast\n"));
        assert!(
            outcome.cut_bytes >= 587_900
                && outcome.output.contains(&format!("{} bytes cut", outcome.cut_bytes))
        );
    });
}

#[test]
fn limits_and_filters_are_in_force_but_address_space_is_free() {
    under_both(|scene| {
        assert_eq!(scene.ok("ulimit -Hc; ulimit -v"), "0\nunlimited\n");
        assert!(!scene.ok("ulimit -Hu; ulimit -Hf").contains("unlimited"));
        let status = scene.ok("cat /proc/self/status");
        assert!(status.contains("NoNewPrivs:\t1") && status.contains("Seccomp:\t2"));
        assert!(["0", "2"].iter().any(|last| status.contains(&format!("CapEff:\t000000000000000{last}"))));
    });
}

#[test]
fn commands_can_run_side_by_side() {
    under_both(|scene| {
        let scene = &*scene;
        std::thread::scope(|threads| {
            for number in 0..8 {
                threads.spawn(move || assert_eq!(scene.ok(&format!("echo -n {number}")), number.to_string()));
            }
        });
    });
}
