mod browser;
mod hosting;
mod publishing;
mod site;
