<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>trellis</groupId>
    <artifactId>trellis</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>trellis-src-test</artifactId>
  <description>End-to-end tests through the real command.</description>

  <properties>
    <!-- It has only tests, and so no jar. -->
    <maven.install.skip>true</maven.install.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-cli</artifactId>
    </dependency>
    <dependency>
      <groupId>trellis</groupId>
      <artifactId>trellis-kernels</artifactId>
      <type>test-jar</type>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.tngtech.archunit</groupId>
      <artifactId>archunit</artifactId>
      <version>1.4.1</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Gathers JUnit and its console, so that tools/gpu-checks can run tests with no Maven. -->
    <profile>
      <id>gpu-checks</id>
      <dependencies>
        <dependency>
          <groupId>org.junit.platform</groupId>
          <artifactId>junit-platform-console</artifactId>
          <version>1.14.5</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-dependency-plugin</artifactId>
            <version>3.8.1</version>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>copy-dependencies</goal>
                </goals>
                <configuration>
                  <includeGroupIds>org.junit,org.opentest4j,org.apiguardian,net.jqwik,com.tngtech.archunit,org.slf4j</includeGroupIds>
                  <outputDirectory>${project.build.directory}/test-lib</outputDirectory>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
