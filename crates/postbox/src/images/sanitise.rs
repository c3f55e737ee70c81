//! Decodes an image under limits and encodes its pixels anew, so that nothing else of the file survives.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngDecoder, PngEncoder};
use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use pappra_base::{Code, Error, Result, text};

use crate::limits::{IMAGE_BYTES, IMAGE_PIXELS, IMAGE_SIDE};

const JPEG_QUALITY: u8 = 90;
/// The largest image, at 16 bits in each of four channels, and some room to work.
const MEMORY: u64 = IMAGE_PIXELS * 8 + (32 << 20);

pub struct SanitisedImage {
    pub bytes: Vec<u8>,
    pub media_type: &'static str,
    pub width: u32,
    pub height: u32,
}

pub(crate) fn format_of(bytes: &[u8]) -> Result<ImageFormat> {
    match image::guess_format(bytes) {
        Ok(format @ (ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::WebP)) => Ok(format),
        _ => Err(Error::invalid(Code::ImageFormat, "the image is not a JPEG, PNG or WebP")
            .hint("convert it to one of those")),
    }
}

pub(crate) fn sanitise(bytes: &[u8]) -> Result<SanitisedImage> {
    within_byte_limit(bytes.len() as u64)?;
    let format = format_of(bytes)?;
    if is_animated(bytes, format).map_err(undecodable)? {
        return Err(Error::invalid(Code::ImageAnimated, "the image is animated")
            .hint("give one frame of it"));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(memory_limit());
    let mut decoder = reader.into_decoder().map_err(undecodable)?;
    check_size(decoder.dimensions())?;
    let orientation = decoder.orientation().map_err(undecodable)?;
    let mut pixels = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    pixels.apply_orientation(orientation);

    let mut clean = encode(&pixels, format)?;
    // Our WebP encoder is lossless, so a photograph would grow past the limit.
    if format == ImageFormat::WebP && clean.bytes.len() as u64 > IMAGE_BYTES && !pixels.has_alpha()
    {
        clean = encode(&pixels, ImageFormat::Jpeg)?;
    }
    within_byte_limit(clean.bytes.len() as u64).map(|()| clean)
}

pub(crate) fn within_byte_limit(size: u64) -> Result<()> {
    if size > IMAGE_BYTES {
        let message =
            format!("the image has {}; the limit is {}", text::size(size), text::size(IMAGE_BYTES));
        return Err(Error::invalid(Code::ImageByteLimit, message).hint("scale it down"));
    }
    Ok(())
}

fn check_size((width, height): (u32, u32)) -> Result<()> {
    let size = format!("the image is {width} by {height} pixels");
    if width.max(height) > IMAGE_SIDE {
        let message = format!("{size}; the limit is {IMAGE_SIDE} a side");
        return Err(Error::invalid(Code::ImageDimensionLimit, message).hint("scale it down"));
    }
    if u64::from(width) * u64::from(height) > IMAGE_PIXELS {
        let message = format!("{size}; the limit is {IMAGE_PIXELS} in all");
        return Err(Error::invalid(Code::ImagePixelLimit, message).hint("scale it down"));
    }
    Ok(())
}

fn is_animated(bytes: &[u8], format: ImageFormat) -> Result<bool, ImageError> {
    match format {
        ImageFormat::Png => PngDecoder::with_limits(Cursor::new(bytes), memory_limit())?.is_apng(),
        ImageFormat::WebP => Ok(WebPDecoder::new(Cursor::new(bytes))?.has_animation()),
        _ => Ok(false),
    }
}

fn encode(pixels: &DynamicImage, format: ImageFormat) -> Result<SanitisedImage> {
    let mut bytes = Vec::new();
    match format {
        ImageFormat::Jpeg => {
            pixels.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))
        }
        ImageFormat::Png => pixels.write_with_encoder(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Default,
            FilterType::Adaptive,
        )),
        _ => pixels.write_to(Cursor::new(&mut bytes), format),
    }
    .map_err(undecodable)?;
    Ok(SanitisedImage {
        bytes,
        media_type: format.to_mime_type(),
        width: pixels.width(),
        height: pixels.height(),
    })
}

fn memory_limit() -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = Some(MEMORY);
    limits
}

fn undecodable(cause: ImageError) -> Error {
    Error::invalid(Code::ImageDecode, format!("the image cannot be decoded: {cause}"))
        .hint("save it again")
}
