mod peers;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    peers::run()
}
