//! Runs each driver against its model.
