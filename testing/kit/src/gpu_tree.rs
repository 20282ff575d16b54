//! GPUs and their clients in a [`Tree`], laid out as the kernel does.

use crate::Tree;

impl Tree {
    /// A GPU with the nodes `card{index}` and `renderD{128 + index}`. Returns its folder.
    pub fn gpu(&self, index: u32, driver: &str) -> String {
        let address = match driver {
            "amdgpu" | "i915" | "nvidia" | "xe" => format!("0000:0{index}:00.0"),
            _ => format!("fde{index}0000.gpu"),
        };
        let folder = format!("sys/devices/platform/{address}");
        self.link(format!("{folder}/driver"), format!("../../../bus/platform/drivers/{driver}"));
        for node in [format!("card{index}"), format!("renderD{}", 128 + index)] {
            let target = format!("../../../devices/platform/{address}");
            self.link(format!("sys/class/drm/{node}/device"), target);
        }
        folder
    }

    /// A process with 1,000 resident pages, which started `pid` jiffies after boot.
    pub fn process(&self, pid: u32, name: &str) {
        self.write(format!("proc/{pid}/comm"), format!("{name}\n"));
        let stat =
            format!("{pid} ({name}) S 1 1 1 0 -1 0 0 0 0 0 5 5 0 0 20 0 1 0 {pid} 0 1000 0\n");
        self.write(format!("proc/{pid}/stat"), stat);
    }

    /// Opens, or opens anew, a descriptor of `/dev/dri/{node}`.
    pub fn descriptor(&self, pid: u32, fd: u32, node: &str) {
        let path = format!("proc/{pid}/fd/{fd}");
        let _ = std::fs::remove_file(self.path().join(&path));
        self.link(path, format!("/dev/dri/{node}"));
    }

    /// `keys` are the lines after the client's id.
    pub fn fdinfo(&self, pid: u32, fd: u32, driver: &str, client_id: u32, keys: &str) {
        let head = "pos:\t0\nflags:\t02400002\nmnt_id:\t27";
        let text = format!("{head}\ndrm-driver:\t{driver}\ndrm-client-id:\t{client_id}\n{keys}");
        self.write(format!("proc/{pid}/fdinfo/{fd}"), text);
    }
}
