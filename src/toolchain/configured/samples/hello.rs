// %STDOUT_HAS=42
fn main() {
    println!("{}", 6 * 7);
}
