use std::sync::Arc;
use std::sync::mpsc::channel;

use lodscope_base::cancel::Task;
use lodscope_base::jobs::{Derived, Job, Panicked, Wake, take_faults};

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
