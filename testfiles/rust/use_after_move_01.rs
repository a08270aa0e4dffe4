fn main() {
    let name = String::from("moved");
    drop(name);
    println!("{name}"); //~ ERROR E0382
}
