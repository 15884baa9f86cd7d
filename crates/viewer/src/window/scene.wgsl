// Draws the primitives of `batches.rs` with the same shading as `gambol render`.
// Positions are relative to the camera's target, which preserves f32 precision far from the world origin.

struct Uniforms {
    // xyz: the camera's target in world space. w: the floor's height relative to it.
    origin: vec4f,
    // The camera's axes. w: the horizontal focal length, the vertical one, and the distance to the target.
    right: vec4f,
    up: vec4f,
    forward: vec4f,
    // xyz: the direction towards the light. w: the side length of a floor square.
    light: vec4f,
    // xy: the viewport size in pixels. z: pixels per logical point. w: the floor's fade-out radius.
    viewport: vec4f,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;

struct Instance {
    @location(0) start: vec4f,
    @location(1) end: vec4f,
    @location(2) flattening: vec4f,
    @location(3) colour: vec4f,
}

const PI = 3.14159265;
const SKY_COLOUR = vec3f(246.0, 247.0, 250.0) / 255.0;
const DARKEST_COLOUR = vec3f(104.0, 114.0, 134.0) / 255.0;

fn get_eye_position() -> vec3f {
    return -uniforms.forward.xyz * uniforms.forward.w;
}

fn project(point: vec3f) -> vec4f {
    let ray = point - get_eye_position();
    let depth = dot(ray, uniforms.forward.xyz);
    let clip_x = dot(ray, uniforms.right.xyz) * uniforms.right.w;
    return vec4f(clip_x, dot(ray, uniforms.up.xyz) * uniforms.up.w, depth - 0.02 * uniforms.forward.w, depth);
}

// The window gamma-encodes its input with an exponent of 2.2.
fn to_linear(colour: vec3f, opacity: f32) -> vec4f {
    return vec4f(pow(max(colour, vec3f(0.0)), vec3f(2.2)), opacity);
}

// Returns a corner of the triangle strip that covers -1 to 1.
fn get_quad_corner(index: u32) -> vec2f {
    return vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0;
}

// Returns a corner of the oriented bounding rectangle of a 2D capsule.
fn get_bounding_corner(start: vec2f, end: vec2f, radius: f32, index: u32) -> vec2f {
    let span = end - start;
    let axis = select(vec2f(1.0, 0.0), normalize(span), dot(span, span) > 1e-12);
    let corner = get_quad_corner(index);
    let offset = axis * corner.x + vec2f(-axis.y, axis.x) * corner.y;
    return select(start, end, corner.x > 0.0) + offset * radius;
}

// Returns the distance from a segment, and the parameter t of the closest point on it.
fn project_to_segment(position: vec2f, ends: vec4f) -> vec2f {
    let span = ends.zw - ends.xy;
    let t = saturate(dot(position - ends.xy, span) / max(dot(span, span), 1e-12));
    return vec2f(distance(position, ends.xy + span * t), t);
}

struct UnlitVertex {
    @builtin(position) clip: vec4f,
    @location(0) position: vec2f,
    @location(1) @interpolate(flat, either) ends: vec4f,
    // At both ends: the radius, then the height above the floor.
    @location(2) @interpolate(flat, either) sizes: vec4f,
    @location(3) @interpolate(flat, either) colour: vec4f,
}

fn create_floor_vertex(position: vec2f, ends: vec4f, sizes: vec4f, colour: vec4f) -> UnlitVertex {
    let clip = project(vec3f(position.x, uniforms.origin.w, position.y));
    return UnlitVertex(clip, position, ends, sizes, colour);
}

fn shade_floor(position: vec2f, darkness: f32) -> vec4f {
    let squares = position / uniforms.light.w + fract(uniforms.origin.xz / uniforms.light.w / 2.0) * 2.0;
    let edge_distance = abs(fract(squares * 0.5 + 0.25) * 2.0 - 1.0) * 2.0 - 1.0;
    let width = fwidth(squares) + 1e-5;
    let stripes = clamp(edge_distance / width, vec2f(-1.0), vec2f(1.0)) * saturate(1.1 - 3.0 * width);
    let visibility = 1.0 - smoothstep(0.25, 1.0, length(position) / uniforms.viewport.w);
    let shade = (40.0 + 12.0 * stripes.x * stripes.y * visibility + 92.0 * darkness) * visibility;
    return to_linear(mix(SKY_COLOUR, DARKEST_COLOUR, shade / 255.0), 1.0);
}

@vertex
fn floor_vertex(@builtin(vertex_index) index: u32) -> UnlitVertex {
    return create_floor_vertex(get_quad_corner(index) * uniforms.viewport.w, vec4f(), vec4f(), vec4f());
}

@fragment
fn floor_fragment(in: UnlitVertex) -> @location(0) vec4f {
    return shade_floor(in.position, 0.0);
}

// The penumbra widens with the height of the shadow caster.
fn compute_penumbra(height: vec2f) -> vec2f {
    return 0.07 * uniforms.light.w + 0.1 * height;
}

@vertex
fn shadow_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> UnlitVertex {
    let heights =
        max(vec2f(instance.start.y, instance.end.y) - uniforms.origin.y - uniforms.origin.w, vec2f(0.0));
    let slant = uniforms.light.xz / uniforms.light.y;
    let start = instance.start.xz - uniforms.origin.xz - slant * heights.x;
    let end = instance.end.xz - uniforms.origin.xz - slant * heights.y;
    let radii = vec2f(instance.start.w, instance.end.w) * sqrt(instance.flattening.w)
        + 0.6 * compute_penumbra(heights);
    let position = get_bounding_corner(start, end, max(radii.x, radii.y), index);
    return create_floor_vertex(position, vec4f(start, end), vec4f(radii, heights), instance.colour);
}

// Each shadow redraws the floor with min blending, so overlapping shadows do not accumulate.
@fragment
fn shadow_fragment(in: UnlitVertex) -> @location(0) vec4f {
    let closest = project_to_segment(in.position, in.ends);
    let height = mix(in.sizes.z, in.sizes.w, closest.y);
    let radius = mix(in.sizes.x, in.sizes.y, closest.y);
    let coverage = smoothstep(0.0, 1.0, (radius - closest.x) / compute_penumbra(vec2f(height)).x);
    return shade_floor(in.position, coverage * in.colour.a / (1.0 + 0.22 * height / uniforms.light.w));
}

@vertex
fn decal_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> UnlitVertex {
    let ends = vec4f(instance.start.xz, instance.end.xz) - uniforms.origin.xzxz;
    let position = get_bounding_corner(ends.xy, ends.zw, instance.start.w, index);
    return create_floor_vertex(position, ends, vec4f(instance.start.w), instance.colour);
}

// Used for decals, in metres on the floor, and for strokes, in pixels.
@fragment
fn unlit_fragment(in: UnlitVertex) -> @location(0) vec4f {
    let edge_distance = in.sizes.x - project_to_segment(in.position, in.ends).x;
    return to_linear(in.colour.rgb, in.colour.a * saturate(edge_distance / (fwidth(edge_distance) + 1e-6)));
}

@vertex
fn stroke_vertex(@builtin(vertex_index) index: u32, instance: Instance) -> UnlitVertex {
    let start = project(instance.start.xyz - uniforms.origin.xyz);
    let end = project(instance.end.xyz - uniforms.origin.xyz);
    let half_size = uniforms.viewport.xy / 2.0;
    let ends = vec4f(start.xy / start.w * half_size, end.xy / end.w * half_size);
    let radius = instance.start.w * uniforms.viewport.z + 0.5;
    let position = get_bounding_corner(ends.xy, ends.zw, radius, index);
    let endpoint = select(start, end, get_quad_corner(index).x > 0.0);
    let depth = select(2.0, endpoint.z / endpoint.w, min(start.z, end.z) > 0.0);
    let clip = vec4f(position / half_size, depth, 1.0);
    return UnlitVertex(clip, position, ends, vec4f(radius), instance.colour);
}

struct LitVertex {
    @builtin(position) @invariant clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) @interpolate(flat, either) colour: vec4f,
}

fn scale_along(v: vec3f, direction: vec3f, factor: f32) -> vec3f {
    return v + direction * dot(v, direction) * (factor - 1.0);
}

// `grid` is the angle around the axis, the fraction of the latitude range of a cap, and the cap's index.
@vertex
fn capsule_vertex(instance: Instance, @location(4) grid: vec3f) -> LitVertex {
    let flattening = instance.flattening;
    // In the space that undoes its flattening, a capsule is two spheres and their tangent cone.
    let span = scale_along(instance.end.xyz - instance.start.xyz, flattening.xyz, 1.0 / flattening.w)
        + vec3f(0.0, 1e-6, 0.0);
    let axis = normalize(span);
    let tangent =
        normalize(cross(axis, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 0.0, 1.0), abs(axis.x) > 0.7)));
    let tangent_latitude = asin(clamp((instance.start.w - instance.end.w) / length(span), -1.0, 1.0));
    let is_end = grid.z > 0.5;
    let latitude =
        select(mix(-PI / 2.0, tangent_latitude, grid.y), mix(tangent_latitude, PI / 2.0, grid.y), is_end);
    let radial = tangent * cos(grid.x) + cross(axis, tangent) * sin(grid.x);
    let outward = axis * sin(latitude) + radial * cos(latitude);
    let sphere = select(instance.start, instance.end, is_end);
    let point =
        sphere.xyz - uniforms.origin.xyz + scale_along(outward, flattening.xyz, flattening.w) * sphere.w;
    let normal = scale_along(outward, flattening.xyz, 1.0 / flattening.w);
    return LitVertex(project(point), normal, instance.colour);
}

@vertex
fn triangle_vertex(instance: Instance) -> LitVertex {
    return LitVertex(project(instance.start.xyz - uniforms.origin.xyz), instance.end.xyz, instance.colour);
}

@fragment
fn lit_fragment(in: LitVertex, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let normal = normalize(in.normal) * select(-1.0, 1.0, is_front);
    let diffuse = saturate(dot(normal, uniforms.light.xyz) * 0.7 + 0.3);
    let rim = saturate(dot(normal, uniforms.forward.xyz) + 1.0);
    let brightness = (diffuse * 0.46 + normal.y * 0.07 + 0.6) * (1.0 - 0.22 * rim * rim * rim);
    let specular = saturate(dot(normal, normalize(uniforms.light.xyz - uniforms.forward.xyz)) * 4.0 - 3.0);
    return to_linear(in.colour.rgb * brightness + 0.08 * specular * specular * specular, in.colour.a);
}
