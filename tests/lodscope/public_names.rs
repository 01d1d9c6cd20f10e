//! The names that programs import from the `lodscope` library.

use lodscope::export::table::{Row, Table};
use lodscope::formats::{Import, LevelFormat, Links};
use lodscope::manifest::Manifest;
use lodscope::scene::{SampleScene, Scene};
use lodscope::select::{Lens, Selector, Switch, Threshold, Tolerance};
use lodscope::*;

// This file compiles only while each of these names is public.
type _Baking = (Asset, BakeSettings, SelectionSettings, Target, Tuning, Chain, Source, Quality, Task);
type _Errors = (BakeError, Cancelled, Cause, FileError, Invalid, Panicked, Conflict, SaveError);
type _Files = (Import, LevelFormat, Links, Manifest, Saved, Destination<'static>, Scene, SampleScene);
type _Selecting = (Row, Table, Lens, Selector, Switch, Threshold, Tolerance);
const _: () = _ = (run, tune_allocator);
const _: () = _ = (bake, save, formats::read, samples::boulder, samples::hydrant, scene::samples::tile);
