//! The rows that describe a plane: the plane itself, its device, its lines and its metadata.

use super::stats::{StatNames, stat_row};
use crate::formats::xspace::decode::{EventMetadata, Plane, PlaneRole};
use crate::formats::xspace::profile::Profile;
use crate::tables::xspace::{
    DeviceRow, EventMetadataRow, EventMetadataStatRow, LineRow, PlaneRow, PlaneStatRow,
    StatMetadataRow,
};
use crate::tables::{Rows, Sym};

pub(crate) fn push_planes(profile: &Profile<'_>, rows: &mut Rows) {
    for (plane_index, plane) in profile.space.planes.iter().enumerate() {
        let mut writer = PlaneWriter {
            plane,
            run: profile.run(&mut rows.strings),
            profile_id: profile.id,
            plane_index: plane_index as i64,
            host: rows.strings.intern(profile.host),
            device: rows.strings.optional(plane.device.as_ref()),
            stat_names: StatNames::new(plane),
        };
        writer.push_plane(rows);
        if matches!(plane.role, PlaneRole::Gpu | PlaneRole::Tpu) {
            writer.push_device(rows);
        }
        writer.push_lines(rows);
        writer.push_plane_stats(rows);
        writer.push_stat_metadata(rows);
        for metadata in &plane.event_metadata.entries {
            writer.push_event_metadata(metadata, rows);
        }
    }
}

/// A plane, and the columns that its rows share.
struct PlaneWriter<'a> {
    plane: &'a Plane<'a>,
    run: Sym,
    profile_id: i64,
    plane_index: i64,
    host: Sym,
    device: Sym,
    stat_names: StatNames<'a>,
}

impl<'a> PlaneWriter<'a> {
    fn push_plane(&self, rows: &mut Rows) {
        rows.tables.planes.push(PlaneRow {
            run: self.run,
            profile_id: self.profile_id,
            plane_index: self.plane_index,
            plane_id: self.plane.id,
            name: rows.strings.intern(self.plane.name),
            host: self.host,
            device: self.device,
        });
    }

    /// A device's properties are stats of its plane (XLA, xla/tsl/profiler/utils/xplane_schema.cc).
    /// A GPU and a TPU give their model and their bandwidth under different names.
    fn push_device(&self, rows: &mut Rows) {
        let plane = self.plane;
        let gpu_model = plane.stat("gpu_device_name").raw_text();
        let tpu_model = plane.stat("device_type_string").raw_text();
        let gpu_bandwidth = positive_rate(plane, "memory_bandwidth", 1.0);
        let tpu_bandwidth = positive_rate(plane, "peak_hbm_bw_gigabytes_per_second", 1e9);
        let strings = &mut rows.strings;
        rows.tables.devices.push(DeviceRow {
            run: self.run,
            profile_id: self.profile_id,
            plane_index: self.plane_index,
            host: self.host,
            device: self.device,
            vendor: strings.optional(plane.stat("device_vendor").raw_text()),
            model: strings.optional(gpu_model.or(tpu_model)),
            compute_capability: strings.optional(compute_capability(plane)),
            core_count: positive_quantity(plane, "core_count"),
            clock_rate_khz: positive_quantity(plane, "clock_rate"),
            memory_bytes: positive_quantity(plane, "memory_size"),
            peak_flops_per_second: positive_rate(plane, "peak_teraflops_per_second", 1e12),
            peak_bytes_per_second: tpu_bandwidth.or(gpu_bandwidth),
        });
    }

    fn push_lines(&self, rows: &mut Rows) {
        for line in &self.plane.lines {
            rows.tables.lines.push(LineRow {
                run: self.run,
                profile_id: self.profile_id,
                plane_index: self.plane_index,
                line_index: line.index as i64,
                line_id: line.id,
                name: rows.strings.intern(line.name),
                display_id: line.display_id,
                display_name: rows.strings.intern(line.display_name),
                timestamp_ns: line.timestamp_ns,
                duration_ps: line.duration_ps,
                is_derived: line.classify(self.plane.role).is_derived,
            });
        }
    }

    fn push_plane_stats(&mut self, rows: &mut Rows) {
        for (stat_index, stat) in self.plane.stats.iter().enumerate() {
            let columns = self.stat_names.columns(stat_index, stat, &mut rows.strings);
            rows.tables.plane_stats.push(stat_row!(PlaneStatRow {
                run: self.run,
                profile_id: self.profile_id,
                plane_index: self.plane_index,
                ..columns
            }));
        }
    }

    fn push_stat_metadata(&self, rows: &mut Rows) {
        for metadata in &self.plane.stat_metadata.entries {
            rows.tables.stat_metadata.push(StatMetadataRow {
                run: self.run,
                profile_id: self.profile_id,
                plane_index: self.plane_index,
                stat_id: metadata.id,
                name: rows.strings.intern(metadata.name),
                description: rows.strings.non_empty(metadata.description),
            });
        }
    }

    fn push_event_metadata(&mut self, metadata: &EventMetadata<'a>, rows: &mut Rows) {
        rows.tables.event_metadata.push(EventMetadataRow {
            run: self.run,
            profile_id: self.profile_id,
            plane_index: self.plane_index,
            metadata_id: metadata.id,
            name: rows.strings.intern(metadata.raw_name),
            display_name: rows.strings.non_empty(metadata.display_name),
            metadata: (!metadata.opaque.is_empty()).then_some(metadata.opaque),
            child_id: Some(&metadata.child_ids),
        });
        for (stat_index, stat) in metadata.stats.iter().enumerate() {
            let columns = self.stat_names.columns(stat_index, stat, &mut rows.strings);
            let row = stat_row!(EventMetadataStatRow {
                run: self.run,
                profile_id: self.profile_id,
                plane_index: self.plane_index,
                metadata_id: metadata.id,
                ..columns
            });
            rows.tables.event_metadata_stats.push(row);
        }
    }
}

/// No device has none of these, so a value of 0 means that it is unknown.
fn positive_quantity(plane: &Plane<'_>, stat_name: &str) -> Option<i64> {
    let quantity = plane.stat(stat_name).quantity()?;
    (quantity > 0).then_some(quantity)
}

/// Like [`positive_quantity`], for a stat that counts in multiples of `unit`.
fn positive_rate(plane: &Plane<'_>, stat_name: &str, unit: f64) -> Option<f64> {
    let rate = plane.stat(stat_name).float()?;
    (rate > 0.0).then_some(rate * unit)
}

fn compute_capability(plane: &Plane<'_>) -> Option<String> {
    let major = positive_quantity(plane, "compute_cap_major")?;
    let minor = plane.stat("compute_cap_minor").quantity()?;
    Some(format!("{major}.{minor}"))
}
