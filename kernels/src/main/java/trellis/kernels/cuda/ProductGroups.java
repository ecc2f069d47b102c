package trellis.kernels.cuda;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Gatherers;

/** Several weight gradients that may run in any order: one by one, or in one launch. */
record ProductGroups(CudaDevice device, CudaProducts products) implements Tunable<List<Product>> {
  void run(List<Product> all) {
    all.stream().filter(p -> !HopperProduct.takes(device, p)).forEach(products::run);
    all.stream()
        .filter(p -> HopperProduct.takes(device, p))
        .gather(Gatherers.windowFixed(HopperProduct.MAX_MEMBERS))
        .forEach(
            group -> {
              if (group.size() == 1) {
                products.run(group.getFirst());
              } else {
                device.tuning().run(this, group);
              }
            });
  }

  @Override
  public String problem(List<Product> group) {
    return group.stream().map(Product::shape).sorted().collect(joining("; ", "group of ", ""));
  }

  @Override
  public List<Candidate<List<Product>>> candidates(List<Product> example) {
    List<Candidate<List<Product>>> all = new ArrayList<>();
    all.add(new Candidate<>("one by one", group -> group.forEach(products::run)));
    for (HopperProduct tiling : HopperProduct.tilings(device)) {
      all.add(new Candidate<>(tiling.name(), tiling::weightGradients));
    }
    return all;
  }

  @Override
  public List<Product> standIns(List<Product> group, Trial trial) {
    return group.stream().map(product -> product.within(trial)).toList();
  }

  @Override
  public void reference(List<Product> group, List<Candidate<List<Product>>> candidates) {
    group.forEach(product -> products.reference(product, List.of()));
  }

  @Override
  public double tolerance(List<Product> group) {
    return products.tolerance(group.getFirst());
  }
}
