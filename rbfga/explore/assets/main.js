// The header, and the sections that this model can fill.

function describeModel() {
  const names = (list, noun) => (list.length > 3 ? counted(list.length, noun) : list.join(", "));
  const title = `${names(targetNames, "output")} from ${names(
    axes.map(({ name }) => name),
    "input",
  )}`;
  document.title = byId("title").textContent = title;
  const facts = [counted(saved.units.length, "unit"), ...content.bases];
  if (tail) facts.push(`${tail} tail`);
  if (link !== "identity") facts.push(`${link} link`);
  if (classes) facts.push(`${classes.length} classes`);
  if (content.targetErrors)
    facts.push(`held-out RMSE ${errorText(content.targetErrors[state.output])} for ${targetNames[state.output]}`);
  else if (content.heldOutError !== null)
    facts.push(`held-out ${classes ? "error" : "RMSE"} ${errorText(content.heldOutError)}${OVER_ALL}`);
  if (rows.length)
    facts.push(
      (rows.length < content.totalRows ? `${rows.length.toLocaleString("en")} of ` : "") +
        counted(content.totalRows, "row"),
    );
  byId("facts").replaceChildren(...facts.map((fact) => element("li", {}, fact)));
}

describeModel();
const sections = [setUpResponse()];
if (axes.length <= 2) sections.push(setUpPlayground());
if (content.replay.length) sections.push(setUpReplay());
const drawAll = () => sections.forEach((draw) => draw());
const redrawAll = oncePerFrame(drawAll);

byId("output-choice").hidden = classes !== null || targetNames.length === 1;
fillSelect(byId("output"), targetNames, 0).oninput = (event) => {
  state.output = Number(event.target.value);
  describeModel();
  redrawAll();
};
addEventListener("resize", redrawAll);
matchMedia("(prefers-color-scheme: dark)").onchange = redrawAll;
drawAll();
