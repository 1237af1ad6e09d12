document.getElementById("document").textContent = `${JSON.parse(document.getElementById("content").textContent).concepts.length} concepts`;
