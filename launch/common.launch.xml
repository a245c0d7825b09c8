<!-- Included by mapping and localization, inside their group: what their shared arguments do. -->
<launch>
  <arg name="bag_rate" default="1.0" description="How fast to replay the bag."/>
  <arg name="bag_delay" default="5.0" description="Seconds from the node being ready to the bag."/>

  <push-ros-namespace namespace="$(var namespace)"/>
  <set_remap from="/tf" to="tf"/>
  <set_remap from="/tf_static" to="tf_static"/>
  <set_parameters_from_file filename="$(var params_file)"/>
  <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
  <set_parameter name="map_file" value="$(var map)"
                 if="$(eval &quot;r''' $(var map) '''.strip() != ''&quot;)"/>
  <set_parameter name="image_topic" value="$(var image_topic)"
                 if="$(eval &quot;'$(var image_topic)' != ''&quot;)"/>

  <include file="$(find-pkg-share appearance_loc)/launch/replay.launch.py" if="$(var replaying)"/>
  <node pkg="appearance_loc" exec="open_rviz" exec_name="rviz2" if="$(var rviz)" output="screen"
        args="$(var name) $(find-pkg-share appearance_loc)/config/appearance_loc.rviz $(var view)"/>
</launch>
