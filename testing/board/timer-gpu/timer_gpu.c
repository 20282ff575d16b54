// SPDX-License-Identifier: GPL-2.0-only
// A GPU for Linux 6.12 whose jobs are timers. Scheduling, fences, tracepoints, fdinfo's header and
// runtime power management are the kernel's own. The names and the busy times imitate a driver's.
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_gem.h>
#include <drm/drm_ioctl.h>
#include <drm/drm_print.h>
#include <drm/gpu_scheduler.h>
#include <linux/hrtimer.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>

#include "timer_gpu.h"

#define STAGES 2
#define ADDRESS "fde60000.gpu"

// Each list has the tiler, then the renderer.
static const struct imitation {
	char *driver;
	const char *rings[STAGES], *timelines[STAGES], *fdinfo_engines[STAGES];
	bool has_switch;
} imitations[] = {
	{ "panfrost", { "pan_js", "pan_js" }, { "panfrost-js-1", "panfrost-js-0" }, { "vertex-tiler", "fragment" }, true },
	{ "v3d", { "v3d_bin", "v3d_render" }, { "v3d-bin", "v3d-render" }, { "bin", "render" } },
	{ "lima", { "gp", "pp" }, { "gp", "pp" } },
}, *imitated;

static char *driver = "";
module_param(driver, charp, 0);

struct client {
	struct drm_sched_entity entities[STAGES];
	atomic64_t busy_ns[STAGES];
};

struct job {
	struct drm_sched_job scheduled;
	struct client *client;
	int stage;
	u64 length_ns;
};

struct stage_fence {
	struct dma_fence fence;
	int stage;
};

// Each runs one job at a time.
static struct stage {
	struct drm_gpu_scheduler scheduler;
	struct hrtimer timer;
	struct job *job;
	struct dma_fence *fence;
	u64 fence_context, fence_count;
} stages[STAGES];

static DEFINE_SPINLOCK(fence_lock);
static struct platform_device *platform;
static struct drm_device *drm;
static bool is_counting;

static const char *driver_of(struct dma_fence *fence)
{
	return imitated->driver;
}

static const char *timeline_of(struct dma_fence *fence)
{
	return imitated->timelines[container_of(fence, struct stage_fence, fence)->stage];
}

static const struct dma_fence_ops fence_operations = { .get_driver_name = driver_of, .get_timeline_name = timeline_of };

static enum hrtimer_restart end_job(struct hrtimer *timer)
{
	struct stage *stage = container_of(timer, struct stage, timer);
	struct dma_fence *fence = stage->fence;

	if (is_counting)
		atomic64_add(stage->job->length_ns, &stage->job->client->busy_ns[stage->job->stage]);
	pm_runtime_mark_last_busy(&platform->dev);
	pm_runtime_put_autosuspend(&platform->dev);
	dma_fence_signal(fence);
	dma_fence_put(fence);
	return HRTIMER_NORESTART;
}

static struct dma_fence *start_job(struct drm_sched_job *scheduled)
{
	struct job *job = container_of(scheduled, struct job, scheduled);
	struct stage *stage = &stages[job->stage];
	struct stage_fence *end = kzalloc(sizeof(*end), GFP_KERNEL | __GFP_NOFAIL);

	end->stage = job->stage;
	dma_fence_init(&end->fence, &fence_operations, &fence_lock, stage->fence_context, ++stage->fence_count);
	stage->job = job;
	stage->fence = dma_fence_get(&end->fence);
	pm_runtime_get_sync(&platform->dev);
	hrtimer_start(&stage->timer, ns_to_ktime(job->length_ns), HRTIMER_MODE_REL);
	return &end->fence;
}

static void free_job(struct drm_sched_job *scheduled)
{
	drm_sched_job_cleanup(scheduled);
	kfree(container_of(scheduled, struct job, scheduled));
}

static const struct drm_sched_backend_ops job_operations = { .run_job = start_job, .free_job = free_job };

// The wait cannot be interrupted, so no job outlives its client.
static int run_frame(struct drm_device *device, void *data, struct drm_file *file)
{
	const struct timer_gpu_frame *frame = data;
	struct client *client = file->driver_priv;
	struct dma_fence *finished = NULL;

	for (int stage = 0; stage < STAGES; stage++) {
		struct job *job = kzalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);

		*job = (struct job){ .client = client, .stage = stage, .length_ns = frame->stage_us[stage] * 1000ull };
		WARN_ON(drm_sched_job_init(&job->scheduled, &client->entities[stage], 1, client));
		WARN_ON(drm_sched_job_add_dependency(&job->scheduled, finished));
		drm_sched_job_arm(&job->scheduled);
		finished = dma_fence_get(&job->scheduled.s_fence->finished);
		drm_sched_entity_push_job(&job->scheduled);
	}
	dma_fence_wait(finished, false);
	dma_fence_put(finished);
	return 0;
}

static int open_client(struct drm_device *device, struct drm_file *file)
{
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL | __GFP_NOFAIL);

	for (int stage = 0; stage < STAGES; stage++) {
		struct drm_gpu_scheduler *scheduler = &stages[stage].scheduler;

		WARN_ON(drm_sched_entity_init(&client->entities[stage], DRM_SCHED_PRIORITY_NORMAL, &scheduler, 1, NULL));
	}
	file->driver_priv = client;
	return 0;
}

static void close_client(struct drm_device *device, struct drm_file *file)
{
	struct client *client = file->driver_priv;

	for (int stage = 0; stage < STAGES; stage++)
		drm_sched_entity_destroy(&client->entities[stage]);
	kfree(client);
}

static void describe_client(struct drm_printer *out, struct drm_file *file)
{
	struct client *client = file->driver_priv;

	for (int stage = 0; stage < STAGES && is_counting && imitated->fdinfo_engines[0]; stage++)
		drm_printf(out, "drm-engine-%s:\t%lld ns\n", imitated->fdinfo_engines[stage], atomic64_read(&client->busy_ns[stage]));
}

static struct dev_ext_attribute switch_file = { __ATTR(profiling, 0644, device_show_bool, device_store_bool), &is_counting };

static const struct drm_ioctl_desc calls[] = {
	{ .cmd = TIMER_GPU_FRAME, .func = run_frame, .flags = DRM_RENDER_ALLOW, .name = "FRAME" },
};

static const struct file_operations node_operations = { .owner = THIS_MODULE, DRM_GEM_FOPS, .show_fdinfo = drm_show_fdinfo };

static struct drm_driver drm_driver = {
	.driver_features = DRIVER_GEM | DRIVER_RENDER,
	.open = open_client,
	.postclose = close_client,
	.show_fdinfo = describe_client,
	.ioctls = calls,
	.num_ioctls = ARRAY_SIZE(calls),
	.fops = &node_operations,
	.desc = "timers",
	.date = "0",
};

static int attach(struct platform_device *device)
{
	drm = drm_dev_alloc(&drm_driver, &device->dev);
	if (IS_ERR(drm))
		return PTR_ERR(drm);
	for (int index = 0; index < STAGES; index++) {
		struct stage *stage = &stages[index];

		stage->fence_context = dma_fence_context_alloc(1);
		hrtimer_init(&stage->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
		stage->timer.function = end_job;
		WARN_ON(drm_sched_init(&stage->scheduler, &job_operations, NULL, DRM_SCHED_PRIORITY_COUNT, 1, 0,
				       MAX_SCHEDULE_TIMEOUT, NULL, NULL, imitated->rings[index], &device->dev));
	}
	is_counting = !imitated->has_switch;
	WARN_ON(imitated->has_switch && device_create_file(&device->dev, &switch_file.attr));
	pm_runtime_set_autosuspend_delay(&device->dev, 50);
	pm_runtime_use_autosuspend(&device->dev);
	pm_runtime_enable(&device->dev);
	return drm_dev_register(drm, 0);
}

static void detach(struct platform_device *device)
{
	drm_dev_unregister(drm);
	pm_runtime_disable(&device->dev);
	device_remove_file(&device->dev, &switch_file.attr);
	for (int stage = 0; stage < STAGES; stage++)
		drm_sched_fini(&stages[stage].scheduler);
	drm_dev_put(drm);
}

static const struct platform_device_id addresses[] = { { ADDRESS }, {} };
static struct platform_driver platform_driver = { .id_table = addresses, .probe = attach, .remove = detach };

static int __init load(void)
{
	for (int index = 0; index < ARRAY_SIZE(imitations); index++)
		if (!strcmp(driver, imitations[index].driver))
			imitated = &imitations[index];
	if (!imitated)
		return -EINVAL;
	platform_driver.driver.name = drm_driver.name = imitated->driver;
	platform = platform_device_register_simple(ADDRESS, PLATFORM_DEVID_NONE, NULL, 0);
	return IS_ERR(platform) ? PTR_ERR(platform) : platform_driver_register(&platform_driver);
}

static void __exit unload(void)
{
	platform_driver_unregister(&platform_driver);
	platform_device_unregister(platform);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A GPU whose jobs are timers, for Tilescope's tests");
MODULE_LICENSE("GPL");
