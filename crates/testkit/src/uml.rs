//! Another Linux kernel as a process, for what the host's may lack.
