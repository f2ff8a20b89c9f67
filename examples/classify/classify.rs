//! Names the digit in a greyscale PGM image.

use relite::{Model, TensorView};
use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

const SIZE: usize = 28;
const PGM_HEADER: &[u8] = b"P5\n28 28\n255\n";

fn classify(model: &str, image: &str) -> Result<(), Box<dyn Error>> {
    let file = fs::read(image).map_err(|error| format!("{image}: {error}"))?;
    let bytes = file
        .strip_prefix(PGM_HEADER)
        .filter(|bytes| bytes.len() == SIZE * SIZE);
    let bytes = bytes.ok_or(format!("{image} is not a binary PGM image of 28x28 pixels"))?;
    let pixels: Vec<f32> = bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect();

    let model = Model::load(model)?;
    let outputs = model.run(&[("image", TensorView::new(&pixels, &[1, 1, SIZE, SIZE])?)])?;
    let probabilities: &[f32] = outputs["probabilities"].as_slice()?;

    let best = probabilities
        .iter()
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(b.1));
    let (digit, probability) = best.ok_or("the model has no classes")?;
    println!("{digit} ({:.1}%)", 100.0 * probability);
    Ok(())
}

fn main() -> ExitCode {
    let [_, model, image] = &env::args().collect::<Vec<_>>()[..] else {
        eprintln!("Usage: classify MODEL IMAGE.pgm");
        return ExitCode::from(2);
    };
    if let Err(error) = classify(model, image) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
