// Runs the Khronos validator on every glTF file in a directory tree. See validate_gltf.sh.
const fs = require("node:fs");
const path = require("node:path");
const { validateBytes } = require("gltf-validator");

const WARNING_SEVERITY = 1;

function findGltfFiles(root) {
  const names = fs.statSync(root).isDirectory() ? fs.readdirSync(root, { recursive: true }).sort() : [""];
  return names.map((name) => path.join(root, name)).filter((file) => /\.gl(b|tf)$/i.test(file));
}

async function validateFile(file) {
  const report = await validateBytes(new Uint8Array(fs.readFileSync(file)), { maxIssues: 0 });
  const issues = report.issues.messages.filter(({ severity }) => severity <= WARNING_SEVERITY);
  return { issues, isGenerated: report.info?.generator?.startsWith("gambol") };
}

async function main(outputDirectory, inputPaths) {
  // A character's model is copied verbatim, so its existing issues are ignored.
  const inheritedCodes = new Set();
  for (const file of inputPaths.flatMap(findGltfFiles)) {
    (await validateFile(file)).issues.forEach(({ code }) => inheritedCodes.add(code));
  }
  const files = findGltfFiles(outputDirectory);
  let issueCount = 0;
  for (const file of files) {
    const { issues, isGenerated } = await validateFile(file);
    const newIssues = issues.filter(({ code }) => isGenerated || !inheritedCodes.has(code));
    newIssues
      .slice(0, 10)
      .forEach(({ code, pointer, message }) => console.log(`${file}: ${code} at ${pointer}: ${message}`));
    issueCount += newIssues.length;
  }
  console.log(`${files.length} files validated, ${issueCount} issues`);
  process.exitCode = issueCount > 0 || files.length === 0 ? 1 : 0;
}

main(process.argv[2], process.argv.slice(3));
