//! A plane's own rows: the plane, its device, its lines, and its metadata.

use super::Context;
use super::space::{Plane, PlaneRole};
use super::stat_rows::{StatNames, stat_row};
use crate::formats::Keys;
use crate::tables::Rows;
use crate::tables::xspace::{
    DeviceRow, EventMetadataRow, EventMetadataStatRow, LineRow, PlaneRow, PlaneStatRow,
    StatMetadataRow,
};

pub(super) fn push<'a>(
    context: &Context<'a>,
    plane: &'a Plane<'a>,
    plane_index: i64,
    rows: &mut Rows,
) {
    let Rows {
        tables, strings, ..
    } = rows;
    let keys @ Keys {
        run, profile_id, ..
    } = context.keys(strings);
    let (host, device) = (
        strings.intern(&context.host),
        strings.optional(plane.device.as_ref()),
    );
    tables.planes.push(PlaneRow {
        run,
        profile_id,
        plane_index,
        plane_id: plane.id,
        name: strings.intern(plane.name),
        host,
        device,
    });

    if matches!(plane.role, PlaneRole::Gpu | PlaneRole::Tpu) {
        let count = |name| plane.stat(name).quantity().filter(|count| *count > 0);
        let rate = |name, scale: f64| {
            plane
                .stat(name)
                .float()
                .filter(|rate| *rate > 0.0)
                .map(|rate| rate * scale)
        };
        let capability = count("compute_cap_major").zip(plane.stat("compute_cap_minor").quantity());
        tables.devices.push(DeviceRow {
            run,
            profile_id,
            plane_index,
            host,
            device,
            vendor: strings.optional(plane.stat("device_vendor").raw_text()),
            model: strings.optional(
                plane
                    .stat("gpu_device_name")
                    .raw_text()
                    .or(plane.stat("device_type_string").raw_text()),
            ),
            compute_capability: strings
                .optional(capability.map(|(major, minor)| format!("{major}.{minor}"))),
            core_count: count("core_count"),
            clock_rate_khz: count("clock_rate"),
            memory_bytes: count("memory_size"),
            peak_flops_per_second: rate("peak_teraflops_per_second", 1e12),
            peak_bytes_per_second: rate("peak_hbm_bw_gigabytes_per_second", 1e9)
                .or(rate("memory_bandwidth", 1.0)),
        });
    }
    for line in &plane.lines {
        tables.lines.push(LineRow {
            run,
            profile_id,
            plane_index,
            line_index: line.index as i64,
            line_id: line.id,
            name: strings.intern(line.name),
            display_id: line.display_id,
            display_name: strings.intern(line.display_name),
            timestamp_ns: line.timestamp_ns,
            duration_ps: line.duration_ps,
            is_derived: line.classify(plane.role).1,
        });
    }

    let mut stat_names = StatNames::new(plane);
    for (stat, index) in plane.stats.iter().zip(0..) {
        let cells = stat_names.cells(stat, strings);
        tables.plane_stats.push(stat_row!(
            PlaneStatRow {
                plane_index: plane_index
            },
            keys,
            index,
            cells
        ));
    }
    for (stat_id, metadata) in &plane.stat_metadata.entries {
        let (name, description) = (
            strings.intern(metadata.name),
            strings.non_empty(metadata.description),
        );
        tables.stat_metadata.push(StatMetadataRow {
            run,
            profile_id,
            plane_index,
            stat_id: *stat_id,
            name,
            description,
        });
    }
    for (metadata_id, metadata) in &plane.event_metadata.entries {
        tables.event_metadata.push(EventMetadataRow {
            run,
            profile_id,
            plane_index,
            metadata_id: *metadata_id,
            name: strings.intern(metadata.raw_name),
            display_name: strings.non_empty(metadata.display_name),
            metadata: Some(metadata.opaque).filter(|bytes| !bytes.is_empty()),
            child_id: Some(&metadata.child_ids),
        });
        for (stat, index) in metadata.stats.iter().zip(0..) {
            let cells = stat_names.cells(stat, strings);
            let row = stat_row!(
                EventMetadataStatRow {
                    plane_index: plane_index,
                    metadata_id: *metadata_id
                },
                keys,
                index,
                cells
            );
            tables.event_metadata_stats.push(row);
        }
    }
}
