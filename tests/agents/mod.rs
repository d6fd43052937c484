//! Each kind of agent, in its sandbox.

mod endpoints;
mod frameworks;
mod own_tools;
mod programs;
mod sandbox;
mod side_requests;
