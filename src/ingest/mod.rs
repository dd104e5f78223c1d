//! Brings runs into the store, and puts their commits in order.

pub mod discard;
pub mod order;
pub mod sources;
