package trellis.kernels.cuda.matmul;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Gatherers;
import trellis.kernels.cuda.runtime.CudaContext;
import trellis.kernels.cuda.tuning.Candidate;
import trellis.kernels.cuda.tuning.Trial;
import trellis.kernels.cuda.tuning.Tunable;
import trellis.kernels.cuda.tuning.Tuning;

/** Several weight gradients that may run in any order: one by one, or in one launch. */
public record ProductGroups(CudaContext device, CudaProducts products)
    implements Tunable<List<Product>> {
  public void run(List<Product> all) {
    all.stream().filter(p -> !HopperProduct.takes(device, p)).forEach(products::run);
    all.stream()
        .filter(p -> HopperProduct.takes(device, p))
        .gather(Gatherers.windowFixed(HopperProduct.MAX_MEMBERS))
        .forEach(
            group -> {
              if (group.size() == 1) {
                products.run(group.getFirst());
              } else {
                Tuning.of(device).run(this, group);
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
