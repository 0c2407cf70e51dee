// The default ids hash absolute paths, so a build in another folder would differ.
module.exports = { optimization: { moduleIds: "natural", chunkIds: "natural" } };
