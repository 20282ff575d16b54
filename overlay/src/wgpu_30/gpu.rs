//! The host's device, used so that an error of ours never reaches the host's handler.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tilescope_sampler::diagnostics;
use wgpu::ErrorFilter;

pub(super) const LABEL: wgpu::Label<'static> = Some("tilescope");

pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Gpu {
    /// Runs `work`, and returns the first error or panic that it caused.
    pub fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T, String> {
        let scopes = [ErrorFilter::Internal, ErrorFilter::OutOfMemory, ErrorFilter::Validation]
            .map(|filter| self.device.push_error_scope(filter));
        let mut result = diagnostics::contain("drawing with wgpu", work)
            .ok_or_else(|| "the device may be lost".to_owned());
        for scope in scopes.into_iter().rev() {
            // A native backend knows the answer at once.
            let popped = pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop()));
            if let Poll::Ready(Some(error)) = popped {
                result = Err(error.to_string());
            }
        }
        result
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: LABEL })
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let description =
            wgpu::BufferDescriptor { label: LABEL, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&description)
    }

    /// The one callback for this is the host's, but a lost device also refuses every upload.
    pub fn is_lost(&self) -> bool {
        let size = wgpu::BufferSize::new(wgpu::COPY_BUFFER_ALIGNMENT).expect("it is not zero");
        let probe = self.buffer(size.get(), wgpu::BufferUsages::COPY_DST);
        self.queue.write_buffer_with(&probe, 0, size).is_none()
    }
}

/// A pass with one colour attachment and nothing else.
pub(super) fn begin_pass(
    encoder: &mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    load: wgpu::LoadOp<wgpu::Color>,
) -> wgpu::RenderPass<'static> {
    let ops = wgpu::Operations { load, store: wgpu::StoreOp::Store };
    let color =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    let description = wgpu::RenderPassDescriptor {
        label: LABEL,
        color_attachments: &[Some(color)],
        ..Default::default()
    };
    encoder.begin_render_pass(&description).forget_lifetime()
}
