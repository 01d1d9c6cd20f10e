fn main() -> Result<(), Box<dyn std::error::Error>> {
    lodscope::run_benchmark()
}
