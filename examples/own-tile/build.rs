fn main() {
    bowyer_specgen::build("short-bow.yaml");
}
