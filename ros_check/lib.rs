//! As much of `rustflags` as the build scripts of rclrs and rosidl_runtime_rs name.

pub enum Flag {
    Cfg { name: String, value: Option<String> },
}

pub fn from_env() -> impl Iterator<Item = Flag> {
    std::iter::empty()
}
