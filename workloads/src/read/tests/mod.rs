mod quirks;
mod round_trips;
