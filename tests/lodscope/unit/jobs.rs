use std::sync::Arc;
use std::sync::mpsc::channel;

use lodscope_base::cancel::Task;
use lodscope_base::jobs::{Derived, Job, Panicked, Wake, take_faults};
use lodscope_base::lanes::Lanes;

#[test]
fn a_panic_in_a_worker_is_an_error() {
    let (woken, wait) = channel();
    let wake: Wake = Arc::new(move || woken.send(()).unwrap());
    let job: Job<()> = Job::spawn(&wake, |_| panic!("out of {}", "luck"));
    wait.recv().unwrap();
    assert_eq!(job.poll().unwrap().unwrap_err().to_string(), "Internal error: out of luck");

    let mut derived = Derived::default();
    let mut halved = |key: u8| derived.get(key, &wake, || move |_: &Task| 2 / key).map(|ready| ready.1);
    assert_eq!((halved(0), wait.recv(), halved(0), wait.recv(), halved(0)), (None, Ok(()), None, Ok(()), None));
    assert_eq!(
        Vec::from_iter(take_faults().iter().map(Panicked::to_string)),
        ["Internal error: attempt to divide by zero"]
    );
    assert_eq!((halved(2), wait.recv(), halved(2)), (None, Ok(()), Some(1)));
}

#[test]
fn lanes_share_out_the_threads_and_outlast_a_panic() {
    let lanes = Lanes::new(5, 2).unwrap();
    let outcomes = std::thread::scope(|scope| {
        let jobs = [0, 0, 0, 1].map(|key: usize| lanes.spawn(scope, move || 1 / key));
        jobs.map(|job| job.join().unwrap().ok())
    });
    assert_eq!(outcomes, [None, None, None, Some(1)]);
    let all = Vec::from_iter([lanes.take()].into_iter().chain(lanes.take_the_rest()));
    let mut threads = Vec::from_iter(all.iter().map(|lane| lane.pool().current_num_threads()));
    threads.sort_unstable();
    assert_eq!(threads, [2, 3]);
}
