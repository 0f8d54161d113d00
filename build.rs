//! Makes every tile in `specs/tiles` a built-in target.

fn main() {
    bowyer_specgen::build("specs/tiles");
}
