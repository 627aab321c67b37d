//! What `queue` and `nodes` print.

use std::io::{self, Write};

use jobgauge_model::{Efficiency, Offer, Queued, Standing};

use super::Row;
use crate::free::{Free, memory_per_cpu};
use crate::wording;

pub fn write_queue(out: &mut dyn Write, entries: &[(Queued, Efficiency)]) -> io::Result<()> {
    let header = "id,name,user,project,partition,state,standing,stuck,reason,\
        submit,start,expected_start,elapsed_s,hosts,nodes,cpus,gpus,mem_bytes,time_limit_s,\
        efficiency_cpu,efficiency_mem,efficiency_time,efficiency_gpu";
    write_table(out, header, entries, |row, (queued, share)| {
        let (job, allocated) = (&queued.job, &queued.job.allocated);
        row.cells([Some(&*job.id)], Row::text);
        row.cells(
            [&job.name, &job.user, &job.project, &job.partition].map(Option::as_deref),
            Row::text,
        );
        row.cells([job.state.id(), wording::standing(queued)].map(Some), Row::word);
        row.cells([Some(queued.standing == Standing::Stuck)], Row::flag);
        row.cells([wording::why_it_waits(job)], Row::text);
        row.cells([job.submit, job.start, queued.expected_start], Row::time);
        row.cells([job.elapsed.map(|span| span.0)], Row::decimal);
        row.cells([job.hosts.as_ref().map(ToString::to_string).as_deref()], Row::text);
        row.cells([allocated.nodes, allocated.cpus, allocated.gpus], Row::whole);
        row.cells([allocated.mem.map(|size| size.0)], Row::whole);
        let limit = allocated.time_limit.map(|limit| limit.0);
        row.cells([limit, share.cpu, share.mem, share.time, share.gpu], Row::decimal);
    })
}

pub fn write_nodes(out: &mut dyn Write, nodes: &[Offer]) -> io::Result<()> {
    let header = "host,state,reason,partitions,cpus,cpus_free,\
        mem_bytes,mem_per_cpu_bytes,mem_free_bytes,gpus,gpus_free,gpu_model,load,features";
    write_table(out, header, nodes, |row, node| {
        let (it, free) = (&node.status, Free::of(node));
        let [partitions, features] = [&it.partitions, &node.features].map(|list| list.join(";"));
        row.cells(
            [Some(&*it.host), Some(it.state.id()), it.reason.as_deref(), Some(&partitions)],
            Row::text,
        );
        row.cells([it.cpus, free.cpus], Row::whole);
        let sizes = [it.memory, memory_per_cpu(node), free.memory];
        row.cells(sizes.map(|size| size.map(|size| size.0)), Row::whole);
        row.cells([it.gpus, free.gpus], Row::whole);
        row.cells([node.gpu_model.as_deref()], Row::text);
        row.cells([it.load], Row::decimal);
        row.cells([Some(&*features)], Row::text);
    })
}

fn write_table<T>(
    out: &mut dyn Write,
    header: &str,
    items: &[T],
    fill: impl Fn(&mut Row, &T),
) -> io::Result<()> {
    writeln!(out, "{header}")?;
    items.iter().try_for_each(|item| {
        let mut row = Row::default();
        fill(&mut row, item);
        row.end();
        out.write_all(row.0.as_bytes())
    })
}
