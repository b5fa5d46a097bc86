//! Streams and events.

use rgpusim_remoting::{Answer, Call, Point};

use super::Out;
use crate::runtime::{Caller, DEVICE};
use crate::status::{INVALID_HANDLE, INVALID_VALUE, NOT_READY, Outcome, require};
use crate::tables::Event;

const NON_BLOCKING: u32 = 1;
const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

export! { caller;
    cudaStreamCreate(stream: Out<usize>) => create_stream(caller, &stream, 0, 0);
    cudaStreamCreateWithFlags(stream: Out<usize>, flags: u32) => create_stream(caller, &stream, flags, 0);
    cudaStreamCreateWithPriority(stream: Out<usize>, flags: u32, priority: i32) => {
        let (least, greatest) = priorities(caller)?;
        create_stream(caller, &stream, flags, priority.min(least).max(greatest))
    };
    cudaDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) => priorities(caller).map(|range| {
        least.offer(range.0);
        greatest.offer(range.1);
    });
    cudaStreamDestroy(stream: usize) => {
        let stream = caller.tables().streams.remove(&stream).ok_or(INVALID_HANDLE)?;
        caller.tell(stream.gpu, Call::DestroyStream(stream.id))
    };
    cudaStreamSynchronize | cudaStreamSynchronize_ptsz(stream: usize) => caller.synchronize(caller.stream(stream)?);
    cudaStreamQuery | cudaStreamQuery_ptsz(stream: usize) =>
        caller.stream(stream).and_then(|stream| query(caller, stream.gpu, Point::Stream(stream.id)));
    cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz(stream: usize, event: usize, _flags: u32) => wait(caller, stream, event);
    cudaStreamGetFlags | cudaStreamGetFlags_ptsz(stream: usize, flags: Out<u32>) => flags.set(caller.stream(stream)?.flags);
    cudaStreamGetPriority | cudaStreamGetPriority_ptsz(stream: usize, priority: Out<i32>) =>
        priority.set(caller.stream(stream)?.priority);
    cudaStreamGetDevice | cudaStreamGetDevice_ptsz(stream: usize, device: Out<i32>) =>
        device.set(caller.stream(stream)?.gpu as i32);
    // No capture can begin.
    cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz(_stream: usize, is_capturing: Out<u32>) => is_capturing.set(0);

    cudaEventCreate(event: Out<usize>) => create_event(caller, &event, 0);
    cudaEventCreateWithFlags(event: Out<usize>, flags: u32) => create_event(caller, &event, flags);
    cudaEventDestroy(event: usize) => {
        let event = caller.tables().events.remove(&event).ok_or(INVALID_HANDLE)?;
        caller.tell(event.gpu, Call::DestroyEvent(event.id))
    };
    cudaEventRecord | cudaEventRecord_ptsz(event: usize, stream: usize) => record(caller, event, stream);
    cudaEventRecordWithFlags | cudaEventRecordWithFlags_ptsz(event: usize, stream: usize, _flags: u32) =>
        record(caller, event, stream);
    cudaEventSynchronize(event: usize) =>
        find(caller, event).and_then(|event| caller.tell(event.gpu, Call::Synchronize(Point::Event(event.id))));
    cudaEventQuery(event: usize) => find(caller, event).and_then(|event| query(caller, event.gpu, Point::Event(event.id)));
    cudaEventElapsedTime(milliseconds: Out<f32>, start: usize, end: usize) => milliseconds.set(elapsed(caller, start, end)?);
    cudaEventElapsedTime_v2(milliseconds: Out<f32>, start: usize, end: usize) => milliseconds.set(elapsed(caller, start, end)?);
}

fn priorities(caller: &Caller) -> Outcome<(i32, i32)> {
    caller.ask(Call::Priorities, Answer::pair).map(|(least, greatest)| (least as i32, greatest as i32))
}

fn create_stream(caller: &Caller, handle: &Out<usize>, flags: u32, priority: i32) -> Outcome {
    handle.check().and(require(flags <= NON_BLOCKING, INVALID_VALUE))?;
    let (stream, mut tables) = (caller.create_stream(flags, priority)?, caller.tables());
    let new = tables.new_handle();
    tables.streams.insert(new, stream);
    handle.set(new)
}

fn create_event(caller: &Caller, handle: &Out<usize>, flags: u32) -> Outcome {
    handle.check().and(require(flags <= BLOCKING_SYNC | DISABLE_TIMING, INVALID_VALUE))?;
    let is_timed = flags & DISABLE_TIMING == 0;
    let id = rgpusim_remoting::Event(caller.ask(Call::CreateEvent { is_timed }, Answer::number)?);
    let mut tables = caller.tables();
    let new = tables.new_handle();
    tables.events.insert(new, Event { gpu: DEVICE.get(), id, is_timed, is_recorded: false });
    handle.set(new)
}

fn find(caller: &Caller, event: usize) -> Outcome<Event> {
    caller.tables().event(event).copied()
}

fn query(caller: &Caller, gpu: usize, point: Point) -> Outcome {
    require(caller.on(gpu, |turn| turn.ask(Call::Query(point), Answer::number))? == 1, NOT_READY)
}

fn record(caller: &Caller, handle: usize, stream: usize) -> Outcome {
    let (event, stream) = (find(caller, handle)?, caller.stream(stream)?);
    require(event.gpu == stream.gpu, INVALID_HANDLE)?;
    caller.tell(event.gpu, Call::Record(event.id, stream.id))?;
    caller.tables().event(handle).map(|event| event.is_recorded = true)
}

/// One GPU knows nothing of another's events, so the host waits for those.
fn wait(caller: &Caller, stream: usize, event: usize) -> Outcome {
    let (event, stream) = (find(caller, event)?, caller.stream(stream)?);
    let call = if event.gpu == stream.gpu {
        Call::WaitForEvent(stream.id, event.id)
    } else {
        Call::Synchronize(Point::Event(event.id))
    };
    caller.tell(event.gpu, call)
}

fn elapsed(caller: &Caller, start: usize, end: usize) -> Outcome<f32> {
    let (start, end) = (find(caller, start)?, find(caller, end)?);
    require(
        [start, end].iter().all(|event| event.is_timed && event.is_recorded && event.gpu == start.gpu),
        INVALID_HANDLE,
    )?;
    Ok(caller.on(start.gpu, |turn| turn.ask(Call::Elapsed(start.id, end.id), Answer::milliseconds))? as f32)
}
