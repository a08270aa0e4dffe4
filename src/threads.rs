//! Starts the threads that read files in parallel. rayon would panic where the system allows
//! fewer threads than it asks for.

use std::num::NonZeroUsize;

/// More threads would not read faster, and would count against the system's limit on threads, which
/// the workers also need.
const MAX_THREADS: usize = 8;

pub(crate) fn start() {
    // glibc grows a thread's heap a page at a time by default, with a system call for each.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call only sets a parameter of the allocator.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 1 << 20)
    };
    let wanted =
        std::thread::available_parallelism().map_or(1, NonZeroUsize::get).clamp(2, MAX_THREADS);
    let (sender, bodies) = crossbeam_channel::unbounded::<rayon::ThreadBuilder>();
    let spawn = |_: &usize| {
        let bodies = bodies.clone();
        std::thread::Builder::new()
            .spawn(move || bodies.recv().map(rayon::ThreadBuilder::run).ok())
            .is_ok()
    };
    let pool = rayon::ThreadPoolBuilder::new();
    _ = match (0..wanted).take_while(spawn).count() {
        0 => pool.num_threads(1).use_current_thread().build_global(),
        count => pool
            .num_threads(count)
            .spawn_handler(|body| sender.send(body).map_err(|_| std::io::ErrorKind::Other.into()))
            .build_global(),
    };
}
