/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#include <linux/ioctl.h>
#include <linux/types.h>

/* A tiler job, then a renderer job. The call returns when both have ended. */
struct timer_gpu_frame {
	__u32 stage_us[2];
};

#define TIMER_GPU_FRAME _IOW('d', 0x40, struct timer_gpu_frame)
