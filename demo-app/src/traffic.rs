//! Cars, moved on a worker thread one frame ahead of the renderer.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use glam::vec3;

use crate::city::{self, BLOCK, RADIUS, Vertex, noise};

/// The lights change this often, and each change leaves a mark.
const LIGHTS_SECONDS: f32 = 3.0;

pub struct Traffic {
    times: SyncSender<f32>,
    cars: Receiver<Vec<Vertex>>,
}

impl Traffic {
    pub fn start() -> std::io::Result<Self> {
        let (times, requests) = sync_channel::<f32>(1);
        let (results, cars) = sync_channel(1);
        let _ = results.send(place_cars(0.0));
        std::thread::Builder::new().name("traffic".into()).spawn(move || {
            let mut phase = None;
            for seconds in requests {
                let now = (seconds / LIGHTS_SECONDS) as usize % 2;
                if phase.replace(now) != Some(now) {
                    tilescope::mark!("green light {}", ["north", "east"][now]);
                }
                if results.send(place_cars(seconds)).is_err() {
                    break;
                }
            }
        })?;
        Ok(Self { times, cars })
    }

    /// Returns the cars that were last asked for, and asks for the next.
    pub fn advance(&self, seconds: f32) -> Vec<Vertex> {
        let cars = self.cars.recv().unwrap_or_default();
        let _ = self.times.send(seconds);
        cars
    }
}

fn place_cars(seconds: f32) -> Vec<Vertex> {
    tilescope::block!("traffic");
    let count = (230.0 + 40.0 * (0.3 * seconds).sin()) as i32;
    tilescope::counter!("cars", count);
    let length = 2.0 * RADIUS as f32 * BLOCK;
    let mut vertices = Vec::new();
    for car in 0..count {
        let (goes_east, direction) = (car % 2 == 0, if car % 4 < 2 { 1.0 } else { -1.0 });
        // Cars surge while their light is green and crawl while it is red.
        let lights = std::f32::consts::PI / LIGHTS_SECONDS;
        let surge = (seconds * lights).cos() / lights * if goes_east { 0.9 } else { -0.9 };
        let travelled =
            (seconds + surge) * (3.0 + 2.0 * noise(car * 3)) + length * noise(car * 3 + 1);
        let along = direction * (travelled.rem_euclid(length) - length / 2.0);
        let street = (noise(car * 3 + 2) * (2 * RADIUS - 1) as f32).floor() - (RADIUS - 1) as f32;
        let across = street * BLOCK + 0.5 * direction;
        let (foot, size) = match goes_east {
            true => (vec3(along, 0.05, across), vec3(1.1, 0.35, 0.45)),
            false => (vec3(across, 0.05, along), vec3(0.45, 0.35, 1.1)),
        };
        let color = if direction > 0.0 { vec3(1.0, 0.92, 0.7) } else { vec3(1.0, 0.22, 0.18) };
        city::add_box(&mut vertices, foot, size, color.extend(0.8));
    }
    vertices
}
