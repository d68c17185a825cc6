//! Turns in this process, with a script in the model's place.
