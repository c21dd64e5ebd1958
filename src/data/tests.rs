//! Tests of the series reader.
