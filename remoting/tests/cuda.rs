//! The CUDA device on the test driver, which is not a GPU and runs no PTX.

use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use rgpusim_remoting::Direction::{Download, Upload};
use rgpusim_remoting::Memory::{Pageable, Pinned};
use rgpusim_remoting::conformance::CHECKS;
use rgpusim_remoting::{
    Background, Context, Design, Device, Error, Guard, Kernel, Limits, Memory, Result, Server, Transfer, Transport,
};
use rgpusim_test_driver::{Control, Installed, code};

const IS_CHILD: &str = "RGPUSIM_TEST_IS_CHILD";
const MEMORY_LIMIT: usize = 16 << 20;
/// Several of the server's chunks.
const LARGE: usize = 3 << 20;

/// Runs the calling test again in a process of its own, since the library path is read when a process starts.
fn on_the_test_driver(test: fn(&Control)) {
    if env::var_os(IS_CHILD).is_some() {
        let driver = Control::load();
        test(&driver);
        return await_contexts(&driver, 0);
    }
    let (installed, name) = (Installed::for_this_test(), thread::current().name().unwrap().to_owned());
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", &name, "--nocapture"]).env(IS_CHILD, "1").env("LD_LIBRARY_PATH", installed.folder());
    let output = child.env_remove("CUDA_VISIBLE_DEVICES").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
}

/// A server drops a context some time after its client goes.
fn await_contexts(driver: &Control, count: u64) {
    for _ in 0..6000 {
        if driver.count(c"contexts") == count {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("{} contexts are left, not {count}", driver.count(c"contexts"));
}

fn open() -> Guard {
    Device::cuda().unwrap().open(MEMORY_LIMIT).unwrap()
}

fn serve() -> Background {
    let address = "127.0.0.1:0".parse().unwrap();
    Server::bind(Device::cuda().unwrap(), Transport::Tcp, address, None, Limits::default()).unwrap().spawn()
}

/// An upload of sevens, between new buffers.
fn prepare(context: &mut dyn Context, len: usize, memory: Memory) -> Result<Transfer> {
    let (device, host) = (context.allocate(len)?, context.allocate_host(len, memory)?);
    context.host(host)?.fill(7);
    Ok(Transfer::new(Upload, host, device, 0, len))
}

fn assert_sevens_come_back(context: &mut dyn Context, upload: Transfer) {
    context.host(upload.host).unwrap().fill(0);
    context.copy(Transfer { direction: Download, ..upload }).unwrap();
    assert!(context.host(upload.host).unwrap().iter().all(|&byte| byte == 7));
}

#[track_caller]
fn assert_device_error(result: Result<()>, name: &str) {
    assert!(matches!(&result, Err(Error::Device(_, text)) if text.contains(name)), "{result:?}");
}

#[test]
fn it_conforms() {
    on_the_test_driver(|_| {
        let device = Device::cuda().unwrap();
        for (rule, check) in CHECKS {
            assert_eq!(check(&|| Ok(Box::new(device.open(MEMORY_LIMIT)?))), Ok(()), "{rule}");
        }
    });
}

#[test]
fn it_conforms_through_a_server_too() {
    on_the_test_driver(|driver| {
        let server = serve();
        for design in [Design::Blocking, Design::Async, Design::Batched, Design::LocalQueries] {
            for (rule, check) in CHECKS {
                assert_eq!(
                    check(&|| Ok(Box::new(server.endpoint().connect_to(0, 0, design)?))),
                    Ok(()),
                    "{rule}, {design:?}"
                );
                await_contexts(driver, 0);
            }
        }
    });
}

#[test]
fn a_server_that_is_dropped_has_left_the_driver() {
    on_the_test_driver(|driver| {
        let server = serve();
        let mut client = server.endpoint().connect().unwrap();
        client.launch(Kernel::Work(Duration::from_millis(300))).unwrap();
        drop(server);
        assert_eq!(driver.count(c"contexts"), 0);
        assert!(matches!(client.synchronize(), Err(Error::Connection(_))));
    });
}

#[test]
fn the_test_driver_is_not_reported_as_a_gpu() {
    on_the_test_driver(|_| {
        let description = Device::cuda().unwrap().describe();
        assert_eq!((&*description.name, &*description.driver), ("test driver (not a GPU)", "CUDA 12.4"));
        assert!(description.is_stand_in);
    });
}

#[test]
fn each_way_of_having_no_gpu_says_what_is_missing_and_what_to_try() {
    on_the_test_driver(|driver| {
        let assert_says = |cause| {
            let Err(Error::Unavailable(text)) = Device::cuda() else { panic!("no error for `{cause}`") };
            for words in [cause, "nvidia-smi", "CUDA_VISIBLE_DEVICES", "--server HOST:PORT", "--device host"] {
                assert!(text.contains(words), "`{words}` is not in: {text}");
            }
        };
        for (step, code, cause) in [
            (c"cuDriverGetVersion", code::STUB_LIBRARY, "the toolkit's stub"),
            (c"cuInit", code::STUB_LIBRARY, "the toolkit's stub"),
            (c"cuInit", code::NO_DEVICE, "shows no GPU"),
            (c"cuInit", 999, "cuInit gave an error (999)"),
            (c"cuCtxCreate_v2", code::DEVICE_UNAVAILABLE, "the mode `Default`"),
            (c"cuCtxCreate_v2", code::OUT_OF_MEMORY, "no memory left"),
            (c"cuModuleLoadData", code::NO_BINARY_FOR_GPU, "compute capability 5.0"),
            (c"kernel", code::LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED"),
        ] {
            driver.fail(step, 0, code);
            assert_says(cause);
        }
        driver.set_version(11_040);
        assert_says("too old: it has CUDA 11.4");
    });
}

#[test]
fn work_is_sized_at_full_clock() {
    // The test driver counts time in steps, so this is exact. A rate taken on its cold clock would give 5 ms.
    on_the_test_driver(|_| {
        let mut context = open();
        let (start, end) = (context.create_event().unwrap(), context.create_event().unwrap());
        context.launch(Kernel::Work(Duration::from_millis(400))).unwrap();
        context.record(start).unwrap();
        context.launch(Kernel::Work(Duration::from_millis(20))).unwrap();
        context.record(end).unwrap();
        let took = context.elapsed(start, end).unwrap();
        assert!(took.abs_diff(Duration::from_millis(20)) < Duration::from_micros(1), "{took:?}");
    });
}

#[test]
fn a_measured_call_is_one_call_to_the_driver() {
    on_the_test_driver(|driver| {
        let mut context = open();
        let (upload, event) = (prepare(&mut context, 8, Pinned).unwrap(), context.create_event().unwrap());
        let before = driver.count(c"call");
        context.copy(upload).unwrap();
        context.copy(Transfer { direction: Download, ..upload }).unwrap();
        context.launch(Kernel::Empty).unwrap();
        context.record(event).unwrap();
        context.synchronize().unwrap();
        context.host(upload.host).unwrap();
        assert_eq!(driver.count(c"call") - before, 5);
    });
}

#[test]
fn a_copy_of_pageable_memory_is_done_when_it_returns() {
    on_the_test_driver(|driver| {
        let mut context = open();
        let upload = prepare(&mut context, 8, Pageable).unwrap();
        context.copy(upload).unwrap();
        assert_eq!(driver.count(c"queued"), 0);
    });
}

#[test]
fn host_memory_waits_for_its_own_copy_and_no_later_one() {
    on_the_test_driver(|driver| {
        let mut context = open();
        let [first, second, idle] = [(); 3].map(|()| prepare(&mut context, 8, Pinned).unwrap());
        context.start_copy(first).and(context.start_copy(second)).unwrap();
        for (transfer, copies_done) in [(idle, 0), (first, 1), (second, 2)] {
            context.host(transfer.host).unwrap();
            assert_eq!(driver.count(c"copy"), copies_done);
        }
    });
}

#[test]
fn freeing_waits_for_the_stream_and_leaves_nothing() {
    on_the_test_driver(|driver| {
        let mut context = open();
        for memory in [Pinned, Pageable] {
            let upload = prepare(&mut context, 8, memory).unwrap();
            context.start_copy(upload).unwrap();
            context.launch(Kernel::Scramble { buffer: upload.device.buffer, key: 1 }).unwrap();
            context.free_host(upload.host).and(context.free(upload.device.buffer)).unwrap();
        }
        assert_eq!([c"copy", c"allocations", c"events"].map(|what| driver.count(what)), [2, 0, 0]);
    });
}

#[test]
fn running_out_of_memory_is_a_refusal_and_the_client_goes_on() {
    on_the_test_driver(|driver| {
        let mut context = open();
        for step in [c"cuMemAlloc_v2", c"cuMemAllocHost_v2"] {
            driver.fail(step, 0, code::OUT_OF_MEMORY);
        }
        assert_eq!(context.allocate(8), Err(Error::Refused("CUDA has no GPU memory left for 8 B".into())));
        assert!(matches!(context.allocate_host(8, Pinned), Err(Error::Refused(_))));
        assert_eq!([c"allocations", c"events"].map(|what| driver.count(what)), [0, 0]);
        let upload = prepare(&mut context, 8, Pinned).unwrap();
        context.copy(upload).unwrap();
        assert_sevens_come_back(&mut context, upload);
    });
}

#[test]
fn a_failed_kernel_sticks_to_its_context_and_harms_no_other_on_the_thread() {
    on_the_test_driver(|driver| {
        let device = Device::cuda().unwrap();
        let [mut older, mut failing, mut newer] = [(); 3].map(|()| device.open(MEMORY_LIMIT).unwrap());
        let uploads = [&mut older, &mut newer].map(|context| {
            let upload = prepare(context, 8, Pinned).unwrap();
            context.start_copy(upload).map(|()| upload).unwrap()
        });
        driver.fail(c"kernel", 0, code::LAUNCH_FAILED);
        failing.launch(Kernel::Empty).unwrap();
        assert_device_error(failing.synchronize(), "CUDA_ERROR_LAUNCH_FAILED");
        assert_device_error(failing.allocate(8).map(drop), "CUDA_ERROR_LAUNCH_FAILED");
        assert_sevens_come_back(&mut older, uploads[0]);
        drop(failing);
        assert_sevens_come_back(&mut older, uploads[0]);
        drop(older);
        assert_sevens_come_back(&mut newer, uploads[1]);
    });
}

#[test]
fn a_failure_in_mid_copy_reaches_its_client_and_all_it_held_is_freed() {
    on_the_test_driver(|driver| {
        let server = serve();
        let mut bystander = server.endpoint().connect().unwrap();
        let kept = prepare(&mut bystander, LARGE, Pinned).unwrap();
        bystander.copy(kept).unwrap();
        let held = || [c"allocations", c"events"].map(|what| driver.count(what));
        let before = held();
        for (direction, memory) in [(Upload, Pinned), (Upload, Pageable), (Download, Pinned), (Download, Pageable)] {
            let mut client = server.endpoint().connect().unwrap();
            let transfer = Transfer { direction, ..prepare(&mut client, LARGE, memory).unwrap() };
            driver.fail(c"copy", 2, code::ILLEGAL_ADDRESS);
            assert_device_error(client.copy(transfer), "CUDA_ERROR_ILLEGAL_ADDRESS");
            // The connection is still in step.
            assert_device_error(client.synchronize(), "CUDA_ERROR_ILLEGAL_ADDRESS");
            drop(client);
            await_contexts(driver, 1);
            assert_eq!(held(), before);
        }
        assert_sevens_come_back(&mut bystander, kept);
    });
}

#[test]
fn whichever_call_fails_the_client_hears_of_it_and_no_context_is_left() {
    fn visit(context: &mut Guard) -> Result<()> {
        let (upload, event) = (prepare(context, 8, Pinned)?, context.create_event()?);
        context.start_copy(upload)?;
        context.launch(Kernel::Scramble { buffer: upload.device.buffer, key: 1 })?;
        context.record(event)?;
        context.host(upload.host)?;
        context.elapsed(event, event)?;
        context.copy(Transfer { direction: Download, ..upload })?;
        context.free_host(upload.host)?;
        context.free(upload.device.buffer)
    }
    on_the_test_driver(|driver| {
        let device = Device::cuda().unwrap();
        let (before, mut context) = (driver.count(c"call"), device.open(MEMORY_LIMIT).unwrap());
        visit(&mut context).unwrap();
        let calls = driver.count(c"call") - before;
        drop(context);
        for after in 0..calls {
            driver.fail(c"call", after, code::INVALID_VALUE);
            assert!(device.open(MEMORY_LIMIT).and_then(|mut context| visit(&mut context)).is_err(), "call {after}");
            assert_eq!(driver.count(c"contexts"), 0, "call {after}");
        }
    });
}
